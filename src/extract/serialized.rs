//! Choice graphs in the JSON format of the `egraph-serialize` crate: a class is an item, and a node is a choice.

use egraph_serialize::{ClassId, EGraph, Node, NodeId};

use super::{Choice, Item, Problem, ProblemBuilder, Solution};
use crate::index::{Index, Table};
use crate::text::excerpt;
use crate::{Error, Map, Result};

/// The highest cost of a node. Sums of such costs are still finite.
const HIGHEST_COST: f64 = 1e200;

/// An e-graph that was read, and its choice graph.
pub struct Serialized {
    /// The choice graph. Its roots can all be had.
    pub problem: Problem,
    graph: EGraph,
    /// Where the node of each choice is among the graph's.
    nodes: Table<Choice, usize>,
}

impl Serialized {
    /// Reads an e-graph. Its nodes that are marked as subsumed are never chosen.
    ///
    /// ```
    /// let text = r#"{"nodes": {"n": {"op": "x", "eclass": "c", "cost": -1}}, "root_eclasses": ["c"]}"#;
    /// let error = shirr::extract::Serialized::parse(text).err().unwrap();
    /// assert_eq!(error.message, "node `n` costs -1.0, but a cost must be from 0 to 1e200");
    /// ```
    pub fn parse(text: &str) -> Result<Self> {
        let graph: EGraph =
            serde_json::from_str(text).map_err(|error| Error::new(format!("not a serialized e-graph: {error}")))?;
        let (mut builder, mut items, mut nodes) =
            (ProblemBuilder::default(), Map::<&ClassId, Item>::default(), Table::default());
        let homes: Vec<Item> =
            graph.nodes.values().map(|node| *items.entry(&node.eclass).or_insert_with(|| builder.item())).collect();
        for (at, (id, node)) in graph.nodes.iter().enumerate().filter(|(_, (_, node))| !node.subsumed) {
            let fault = |what: String| Error::new(format!("node `{}` {what}", excerpt(id.as_ref())));
            if !(0.0..=HIGHEST_COST).contains(&*node.cost) {
                return Err(fault(format!("costs {:?}, but a cost must be from 0 to {HIGHEST_COST:e}", *node.cost)));
            }
            let input = |child: &NodeId| {
                let missing = || fault(format!("has the child `{}`, which is not a node", excerpt(child.as_ref())));
                graph.nodes.get_index_of(child).map(|child| homes[child]).ok_or_else(missing)
            };
            builder.choice(homes[at], *node.cost, node.children.iter().map(input).collect::<Result<Vec<_>>>()?);
            nodes.push(at);
        }
        if graph.root_eclasses.is_empty() {
            return Err(Error::new("there is nothing to extract: `root_eclasses` is missing or empty"));
        }
        let fault = |root: &ClassId, what| Error::new(format!("the root class `{}` {what}", excerpt(root.as_ref())));
        let root = |root| items.get(root).copied().ok_or_else(|| fault(root, "has no node"));
        let problem = builder.finish(graph.root_eclasses.iter().map(root).collect::<Result<_>>()?);
        if let Some(root) = graph.root_eclasses.iter().find(|root| problem.options(items[root]).is_empty()) {
            return Err(fault(root, "has no finite term: each needs a cycle or a subsumed node"));
        }
        Ok(Self { problem, graph, nodes })
    }

    /// The nodes of a solution, each after those of its children's classes.
    pub fn chosen<'a>(&'a self, solution: &'a Solution) -> impl Iterator<Item = (&'a NodeId, &'a Node)> {
        let choices = solution.in_order(&self.problem).into_iter().filter_map(|item| solution.choices[item]);
        choices.filter_map(|choice| self.graph.nodes.get_index(self.nodes[choice]))
    }

    /// A node as a line of text: its class, its operator and its children's classes.
    pub fn equation(&self, node: &Node) -> String {
        let children: Vec<&str> = node.children.iter().map(|child| self.graph[child].eclass.as_ref()).collect();
        let arguments = if children.is_empty() { String::new() } else { format!("({})", children.join(", ")) };
        format!("{} = {}{arguments}", node.eclass, node.op).replace(char::is_control, "\u{fffd}")
    }

    /// The text of what a problem's roots can need. `label` gives the operator that a choice is shown as.
    pub fn write(problem: &Problem, label: impl Fn(Choice) -> String) -> String {
        let class = |item: Item| ClassId::from(item.number().to_string());
        let node = |item: Item, rank: usize| NodeId::from(format!("{}.{rank}", item.number()));
        let mut graph = EGraph::default();
        for &item in problem.order() {
            for (rank, &choice) in problem.options(item).iter().enumerate() {
                let children = problem.inputs(choice).iter().map(|&input| node(input, 0)).collect();
                let cost = problem.cost(choice).try_into().expect("costs are numbers");
                graph.add_node(
                    node(item, rank),
                    Node { op: label(choice), children, eclass: class(item), cost, subsumed: false },
                );
            }
        }
        graph.root_eclasses = problem.roots().iter().map(|&root| class(root)).collect();
        serde_json::to_string(&graph).expect("all keys are strings") + "\n"
    }
}
