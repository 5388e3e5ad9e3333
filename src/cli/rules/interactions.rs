//! `shirr rules interactions`.

use std::collections::BTreeMap;

use clap::Args;
use serde_json::json;

use super::ablate::Study;
use crate::capture::Gpu;
use crate::cli::shaders::Shaders;
use crate::cli::source::Capturing;
use crate::cli::{Common, Output};
use crate::compile::Bench;
use crate::explain::{Explainer, NOTHING, Relation};
use crate::rules::{REFACTOR, Rules};
use crate::run::FORMAT;
use crate::study::{Candidate, Pair, Survey, Worth};
use crate::text::{count, printable};
use crate::{Error, Result};

/// The arguments of `shirr rules interactions`.
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    study: Study,
    /// Show this many pairs that enable, and as many that undo
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Measure this many pairs together and apart
    #[arg(long, value_name = "N", default_value_t = 24)]
    pairs: usize,
    /// Measure each on this many shaders: the smallest in whose wins it meets
    #[arg(long, value_name = "N", default_value_t = 6)]
    shaders: usize,
    /// Look only at these two rules, of which one may be `refactor`, and measure them on every shader
    #[arg(long, value_name = "A,B", value_parser = two_names, conflicts_with_all = ["pairs", "shaders"])]
    pair: Option<(String, String)>,
    #[command(flatten)]
    capturing: Capturing,
}

fn two_names(text: &str) -> Result<(String, String), &'static str> {
    let names = text.split_once(',').map(|(a, b)| (a.trim().into(), b.trim().into()));
    names.filter(|(a, b)| a != b).ok_or("expected two different rules, as A,B")
}

/// Runs the command.
pub fn run(arguments: &Arguments, common: &Common) -> Result<Output> {
    let Study { inputs, seeds, setup } = &arguments.study;
    if !setup.greedy.is_empty() {
        return Err(Error::new("greedy rewriting keeps no equalities in which rules could meet: leave out --greedy"));
    }
    let mut shaders = Shaders::read(inputs, &arguments.capturing, &setup.options(), common.target)?;
    let name =
        |rules: &Rules, name: &str| if name == REFACTOR { Ok(REFACTOR) } else { rules.source(name).map(|it| it.name) };
    let mut asked = None;
    for (compiler, (a, b)) in shaders.compilers.values().zip(arguments.pair.iter().cycle()) {
        asked = Some([name(compiler.rules(), a)?, name(compiler.rules(), b)?]);
    }

    let mut surveys: BTreeMap<Gpu, Survey> = BTreeMap::new();
    let met = shaders.run(|_, _, compiler, input| {
        let trace = compiler.trace_extraction(input)?;
        let mut meetings = Explainer::new(compiler, input, &trace).meetings();
        meetings.retain(|meeting| asked.is_none_or(|asked| asked.iter().all(|rule| meeting.rules.contains(rule))));
        Ok((trace.program.values.len(), meetings))
    });
    met.into_iter().for_each(|(at, gpu, (size, meetings))| surveys.entry(gpu).or_default().add(at, size, meetings));

    let nominate = |survey: &Survey| match asked {
        Some(rules) => vec![survey.candidate(rules, None)],
        None => survey
            .nominees(arguments.pairs)
            .into_iter()
            .map(|rules| survey.candidate(rules, Some(arguments.shaders)))
            .collect(),
    };
    let candidates: BTreeMap<Gpu, Vec<Candidate>> =
        surveys.iter().map(|(&gpu, survey)| (gpu, nominate(survey))).collect();
    let measured = shaders.run(|all, at, compiler, input| {
        let mut bench = Bench::new(compiler, input)?;
        let measure = |candidate: &Candidate| match candidate.shaders.iter().find(|shader| shader.0 == at) {
            Some((_, example)) => Worth::of(&mut bench, candidate.rules, *seeds, &all.name(at), example),
            None => Ok(None),
        };
        candidates[&input.gpu].iter().map(measure).collect::<Result<Vec<_>>>()
    });

    let (mut text, mut targets) = (String::new(), BTreeMap::new());
    for (gpu, survey) in &surveys {
        let mut worths: Vec<Worth> = candidates[gpu].iter().map(|candidate| Worth::new(candidate.rules)).collect();
        for (_, _, ones) in measured.iter().filter(|shader| shader.1 == *gpu) {
            worths.iter_mut().zip(ones).for_each(|(sum, one)| one.iter().for_each(|one| sum.absorb(one.clone())));
        }
        worths.retain(|worth| worth.shaders > 0);
        worths.sort_by(|a, b| b.surplus.mean.abs().total_cmp(&a.surplus.mean.abs()));
        let [enables, undoes] = [Relation::Enables, Relation::Undoes].map(|relation| survey.pairs(relation));
        text += &format!("== {gpu}\n");
        text += &meetings("The first enables the second", &enables, arguments.top);
        text += &meetings("The second undoes the first", &undoes, arguments.top);
        text += &section("Worth more together", &worths, |worth| worth.surplus.is_real() && worth.surplus.mean > 0.0);
        text += &section("Worth less together", &worths, |worth| worth.surplus.is_real() && worth.surplus.mean < 0.0);
        text += &section("No difference beyond the noise", &worths, |worth| !worth.surplus.is_real());
        targets.insert(gpu, json!({ "enables": enables, "undoes": undoes, "measured": worths }));
    }
    let (verdict, failed) = shaders.verdict("measured");
    let json = json!({ "format": FORMAT, "seeds": seeds, "targets": targets, "failures": shaders.failures() });
    Ok(Output { text: format!("{text}{verdict}\n"), json, failed })
}

fn example(lines: &[String]) -> String {
    lines.iter().map(|line| format!("      {}\n", printable(line))).collect()
}

fn meetings(heading: &str, pairs: &[&Pair], most: usize) -> String {
    let mut text = format!("{heading}: {}\n", count(pairs.len(), "pair"));
    for Pair { meeting, shaders } in pairs.iter().take(most) {
        let ([first, second], times) = (meeting.rules.map(printable), count(meeting.count as usize, "time"));
        let saved = if meeting.saved >= NOTHING { format!(", saving {:.2}", meeting.saved) } else { String::new() };
        text += &format!(
            "  {first}, {second}: {times} in {}{saved}\n{}",
            count(*shaders, "shader"),
            example(&meeting.example)
        );
    }
    text + "\n"
}

fn section(heading: &str, worths: &[Worth], belongs: impl Fn(&Worth) -> bool) -> String {
    let worths: Vec<&Worth> = worths.iter().filter(|worth| belongs(worth)).collect();
    let mut text = format!("{heading}: {}\n", count(worths.len(), "pair"));
    for Worth { rules, shaders, alone: [a, b], together, surplus, example: shown, .. } in worths {
        let ([first, second], shaders) = (rules.map(printable), count(*shaders, "shader"));
        let [a, b, together] = [a, b, together].map(|estimate| (estimate.mean * 100.0).round() / 100.0 + 0.0);
        text += &format!("  {first}, {second}: save {a:.2} and {b:.2} alone, {together:.2} together, in {shaders}: ");
        text += &format!("{}\n", surplus.to_string().trim_end());
        if let Some((shader, lines)) = shown.as_ref().filter(|_| surplus.is_real()) {
            text += &format!("      in {}\n{}", printable(shader), example(lines));
        }
    }
    text + "\n"
}
