//! The e-graph around a value, for Graphviz.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Explainer;
use super::way::Way;
use crate::egraph::{Class, Node};
use crate::ir::Kind;
use crate::{Result, Set};

/// The most classes that are opened below a value. Graphviz lays out no more well.
const MOST_CLASSES: usize = 60;
/// The most nodes that are drawn of one class, and the most readers above the value.
const MOST_ABREAST: usize = 12;

/// Text as a Graphviz string, in which a backslash would start an escape and an ampersand an entity.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
    format!("\"{}\"", text.replace(char::is_control, " "))
}

impl Explainer<'_> {
    fn rule_behind(&self, node: &Node) -> Option<&'static str> {
        Some(self.graph.events()[self.maker(self.graph.number(node)?)?].reason.as_str())
    }

    /// The classes of a value, or of a line, and those `depth` operands below, with the nodes that read them.
    ///
    /// A class is a box, and a node says which rule made it. What the program computes is filled, and machine nodes
    /// have square corners.
    pub fn dot(&self, value: &str, depth: usize) -> Result<String> {
        let (graph, focus) = (self.graph, self.names.find(self.graph, value)?);
        let ways: Vec<Way> = self.trace.after.ways().map(|pair| pair.1).collect();
        let chosen: Set<&Node> = ways.iter().flat_map(Way::nodes).map(|pair| pair.1).collect();
        let ranked = |class: Class| {
            let mut nodes: Vec<&Node> = graph.nodes(class).iter().collect();
            nodes.sort_by_key(|node| (!chosen.contains(node), graph.number(node)));
            // Lowering makes an instruction for each order of commuting operands. One is enough.
            let mut seen = Set::default();
            nodes.retain(|node| {
                let mut args = node.args.clone();
                args[..node.args.len().min(2)].sort_unstable();
                !matches!(node.kind, Kind::Machine(..)) || seen.insert((node.kind, self.rule_behind(node), args))
            });
            nodes.truncate(MOST_ABREAST);
            nodes
        };

        let (mut drawn, mut level) = (BTreeMap::<Class, Vec<&Node>>::new(), focus.clone());
        for _ in 0..=depth {
            for class in std::mem::take(&mut level) {
                if drawn.len() < MOST_CLASSES && !drawn.contains_key(&class) && graph.facts(class).constant.is_none() {
                    level.extend(drawn.entry(class).or_insert(ranked(class)).iter().flat_map(|node| &node.args));
                }
            }
            if level.is_empty() {
                break;
            }
        }
        let reads_focus = |node: &&Node| node.args.iter().any(|arg| focus.contains(arg));
        let is_used = |node: &&Node| chosen.contains(node) || self.rule_behind(node).is_none();
        let readers = graph.classes().iter().filter(|class| !drawn.contains_key(class));
        let readers = readers
            .map(|&class| (class, ranked(class).into_iter().filter(reads_focus).filter(is_used).collect::<Vec<_>>()));
        drawn.extend(readers.filter(|(_, nodes)| !nodes.is_empty()).take(MOST_ABREAST).collect::<Vec<_>>());

        let mut text = String::from("digraph egraph {\n  compound=true\n  node [shape=box fontname=monospace]\n");
        let (mut edges, mut closed) = (String::new(), BTreeMap::new());
        for (&class, nodes) in &drawn {
            let (hidden, facts) = (graph.nodes(class).len() - nodes.len(), graph.facts(class));
            let more = if hidden > 0 { format!(", {hidden} more") } else { String::new() };
            let uniformity = format!("{:?}", facts.uniformity).to_lowercase();
            let label = format!("{}: {} bits, {uniformity}{more}", self.names.class(class), facts.bits);
            let style = if focus.contains(&class) { "bold" } else { "dashed" };
            _ = writeln!(text, "  subgraph cluster_{class} {{\n    label={} style={style}", quoted(&label));
            for (at, node) in nodes.iter().enumerate() {
                let label =
                    self.shallow(node) + &self.rule_behind(node).map_or(String::new(), |rule| format!("\nby {rule}"));
                let corners = if matches!(node.kind, Kind::Machine(..) | Kind::Form(..)) { "solid" } else { "rounded" };
                let fill = if chosen.contains(node) { "palegreen" } else { "white" };
                _ = writeln!(
                    text,
                    "    n{class}_{at} [label={} style=\"{corners},filled\" fillcolor={fill}]",
                    quoted(&label)
                );
                for &arg in node.args.iter().filter(|&&arg| graph.facts(arg).constant.is_none()) {
                    let head = if drawn.contains_key(&arg) { format!(" [lhead=cluster_{arg}]") } else { String::new() };
                    closed.extend(head.is_empty().then(|| (arg, self.names.class(arg))));
                    _ = writeln!(edges, "  n{class}_{at} -> n{arg}_0{head}");
                }
            }
            text += "  }\n";
        }
        for (class, name) in closed {
            _ = writeln!(text, "  n{class}_0 [label={} shape=plain]", quoted(&name));
        }
        Ok(text + &edges + "}\n")
    }
}
