//! `shirr report`: its sums on runs whose figures are known, and its page in a browser.

use serde_json::{Value, json};
use shirr::capture::Gpu;

use crate::folder::{Folder, Run, example, json};

/// A journal's line for a shader that has these instructions and this occupancy.
fn line(name: &str, [instructions, occupancy]: [u32; 2], code: &str) -> Value {
    let compiled = json!({
        "target": "navi21", "stage": "fragment", "source": "s", "compiler": "c", "code": code,
        "shirr": { "instructions": instructions, "occupancy": occupancy, "vmem": 1 },
        "verification": shirr::verify::Report::default(), "mesa": null,
    });
    unmeasured(name, json!({ "compiled": compiled }))
}

fn unmeasured(name: &str, outcome: Value) -> Value {
    json!({ "name": name, "application": name.split('-').next(), "input": "/in", "setup": {}, "outcome": outcome })
}

fn journal(lines: &[Value]) -> String {
    lines.iter().fold("{\"format\":1}\n".into(), |text, line| format!("{text}{line}\n"))
}

fn two_runs() -> Folder {
    let before = [
        line("doom-a", [10000, 8], "1"),
        line("doom-b", [4000, 16], "2"),
        line("quake-c", [728, 12], "3"),
        line("quake-d", [5272, 16], "4"),
        line("quake-e", [0, 16], "5"),
        line("gone", [7, 16], "6"),
        line("broken", [7, 16], "7"),
    ];
    let after = [
        line("doom-a", [9600, 12], "a"),
        line("doom-b", [3950, 16], "b"),
        line("quake-c", [758, 10], "c"),
        line("quake-d", [5272, 16], "4"),
        line("quake-e", [0, 16], "e"),
        line("new", [7, 16], "f"),
        unmeasured("broken", json!({ "failed": "x.capture:3: bad" })),
    ];
    Folder::new().with("old/run.jsonl", journal(&before)).with("new/run.jsonl", journal(&after))
}

const EXPECTED: &str = "\
Before: shirr --effort default
After:  shirr --effort default
Warning: the totals leave out 3 of 8 shaders, named at the end

=== navi21 ===

Totals from 5 shaders:
Instrs: 20000 -> 19580 (-2.10%); split: -2.25%, +0.15%
Occupancy: 68 -> 70 (+2.94%); split: +5.88%, -2.94%

Totals from 4 (80.00% of 5) affected shaders:
Instrs: 14728 -> 14308 (-2.85%); split: -3.06%, +0.20%
Occupancy: 52 -> 54 (+3.85%); split: +7.69%, -3.85%

SHADERS    helped  HURT
Instrs          2     1
Occupancy       1     1

PERCENTAGE DELTAS  Shaders  Instrs  Occupancy
doom                     2  -3.21%    +16.67%
quake                    3  +0.50%     -4.55%
All affected             4  -2.85%     +3.85%
Total                    5  -2.10%     +2.94%

Left out, failed in the second run (1):
  broken: x.capture:3: bad

Left out, only in the first run (1):
  gone

Left out, only in the second run (1):
  new
";

#[test]
fn two_runs_are_summed_as_mesa_sums_them() {
    let folder = two_runs();
    assert_eq!(folder.expect(1, "report old new").out, EXPECTED);
    let saved = format!("\u{feff}{}", folder.read("old/run.jsonl").replace('\n', "\r\n\r\n").trim_end());
    let folder = folder.with("saved.jsonl", saved);
    assert_eq!(folder.expect(1, "report saved.jsonl new").out, EXPECTED);

    let report = json(&folder.expect(1, "report old new --json").out);
    let occupancy =
        json!({ "before": 24, "after": 28, "percent": 100.0 / 6.0, "fall": 0, "rise": 4, "helped": 1, "hurt": 0 });
    assert_eq!(
        report["targets"]["navi21"]["applications"]["doom"]["figures"]["occupancy"],
        json(&occupancy.to_string())
    );
    assert_eq!(report["left_out"][1]["name"], "gone");

    let table = folder.expect(1, "report old new --csv").out.replace('"', "");
    let rows: Vec<_> = table.lines().collect();
    assert!(rows[0].starts_with("name,application,target,stage,status,error,instructions_before,instructions_after,"));
    assert_eq!(rows[1], "doom-a,doom,navi21,fragment,affected,,10000,9600,8,12,1,1");
    assert_eq!((rows[6], rows.len()), ("broken,broken,,,failed in the second run,x.capture:3: bad,,,,,,", 9));
}

#[test]
fn what_is_no_run_or_no_sound_one_is_said_to_be_so() {
    let folder = two_runs().with("empty/a.txt", "");
    let damaged = folder.read("old/run.jsonl").replace("4000", "-4");
    let mixed = folder.read("old/run.jsonl").replacen("\"c\"", "\"d\"", 1).replacen("\"s\"", "\"t\"", 1);
    let folder = folder.with("damaged/run.jsonl", damaged).with("mixed/run.jsonl", mixed);
    assert!(folder.expect(2, "report damaged").err.starts_with("error: damaged/run.jsonl:3: "));
    for arguments in
        ["empty", "nowhere", "old new old", "old --csv --json", "--html old/run.jsonl new", "--html old new"]
    {
        folder.expect(2, &format!("report {arguments}"));
    }
    let report = folder.expect(0, "report old mixed").out;
    assert!(
        report.contains("the second run mixes results") && report.contains("different inputs for 1 shader\n"),
        "{report}"
    );
    assert!(folder.expect(0, "report old").out.contains("Left out, without Mesa's code (7):"));
}

const MARKUP: &str = "=1+1 <img src=x onerror=document.title=1><!--<script>&amp;\"',";

/// What a user does with the page. It writes what it sees to the title, as JSON.
const VISIT: &str = r##"<script>
const one = selector => document.querySelector(selector);
const texts = selector => [...document.querySelectorAll(selector)].map(element => element.textContent);
const column = at => texts(`#shaders tbody td:nth-child(${at})`);
const seen = { title: document.title, targets: texts("nav button"), totals: texts("#totals tbody tr:first-child td") };
one("#shaders th:nth-child(3) button").click();
seen.rising = column(3);
one("#shaders th:nth-child(3) button").click();
seen.falling = column(3);
seen.points = [...document.querySelectorAll("circle")].map(dot => [dot.textContent, dot.cx.baseVal.value, dot.cy.baseVal.value]);
one("#search").value = "ONERROR";
one("#search").dispatchEvent(new Event("input"));
seen.found = column(1);
one("#shaders tbody tr").click();
seen.detail = texts("#before, #after, #explanation");
seen.left_out = one("#left-out pre").textContent;
seen.foreign = document.querySelectorAll("[src], [href]").length;
one("nav button:last-child").click();
seen.other = texts("#totals td:first-child");
document.title = encodeURIComponent(JSON.stringify(seen));
</script>"##;

fn visit(folder: &Folder, page: &str) -> Value {
    std::fs::write(folder.path("visit.html"), folder.read(page) + VISIT).unwrap();
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --user-data-dir=profile --dump-dom";
    // Chromium does not start as root with its sandbox on.
    let as_root = (folder.shell("id -u").out.trim() == "0").then_some("--no-sandbox");
    let browser = std::env::var("CHROMIUM").unwrap_or("chromium".into());
    let dom = Run::of(folder.command(&browser).args(quiet.split(' ')).args(as_root).arg(folder.path("visit.html")));
    let title = dom.out.split("<title>").nth(1).and_then(|rest| rest.split('<').next()).expect(&dom.err);
    let byte = |part: &str| [&[u8::from_str_radix(&part[..2], 16).unwrap()], &part.as_bytes()[2..]].concat();
    serde_json::from_slice(&title.split('%').skip(1).flat_map(byte).collect::<Vec<_>>()).expect(title)
}

#[test]
fn the_page_works_in_a_browser_and_names_stay_text() {
    let folder = Folder::new()
        .with(&format!("in/{MARKUP}.capture"), example(Gpu::Navi21, "outline.frag"))
        .with("in/tonemap.capture", example(Gpu::Navi21, "tonemap.frag"))
        .with("in/histogram.capture", example(Gpu::Navi21, "histogram.comp"))
        .with("in/adreno.capture", example(Gpu::A750, "outline.frag"))
        .with("in/<b>\x1b[2Jbad.capture", "</script>");
    let run = json(&folder.expect(1, "compile in -o out --effort quick --json").out);
    let text = folder.expect(1, "report out --html page.html").out;
    let total = &run["totals"]["navi21"]["figures"]["instructions"];
    assert!(
        text.contains(&format!("Instrs: {} -> {} (", total["mesa"], total["shirr"])) && !text.contains('\x1b'),
        "{text}"
    );

    let seen = visit(&folder, "page.html");
    assert_eq!((&seen["title"], &seen["foreign"]), (&json!("shirr report"), &json!(0)));
    assert_eq!((&seen["targets"], &seen["found"]), (&json!(["navi21", "a750"]), &json!([MARKUP])));
    assert_eq!(
        [&seen["totals"][1], &seen["totals"][2]],
        [&json!(total["mesa"].to_string()), &json!(total["shirr"].to_string())]
    );
    assert!(seen["left_out"].as_str().unwrap().starts_with("<b>\x1b[2Jbad: failed: "));
    assert!(seen["other"].as_array().unwrap().contains(&json!("NOPs")));

    let mut shaders: Vec<_> =
        run["shaders"].as_array().unwrap().iter().filter(|row| row["target"] == "navi21").collect();
    let count = |row: &Value, side: &str| row[side]["instructions"].as_u64().unwrap();
    shaders.sort_by_key(|row| count(row, "mesa"));
    let sizes = shaders.iter().map(|row| count(row, "mesa").to_string());
    assert_eq!((&seen["rising"], &seen["falling"]), (&sizes.clone().collect(), &sizes.rev().collect()));
    // A larger shader lies further right, and one that gained more lies lower.
    let place = |row: &Value| {
        let is_its = |point: &&Value| point[0].as_str().unwrap().starts_with(row["stem"].as_str().unwrap());
        let point = seen["points"].as_array().unwrap().iter().find(is_its).unwrap();
        (point[1].as_f64().unwrap(), point[2].as_f64().unwrap(), count(row, "shirr") as f64 / count(row, "mesa") as f64)
    };
    for pair in shaders.windows(2) {
        let (a, b) = (place(pair[0]), place(pair[1]));
        assert!(a.0 < b.0 && (a.1 > b.1) == (a.2 < b.2), "{a:?} {b:?}");
    }
    let [explanation, mesa, ours] = [0, 1, 2].map(|at| seen["detail"][at].as_str().unwrap());
    assert!(mesa.starts_with("BB0:\n    s_mov_b32 s4, s3\n") && mesa.contains("s_endpgm"), "{mesa}");
    assert_eq!(ours, folder.read(&format!("out/{MARKUP}.asm")));

    let explained = folder.run(&["explain", &format!("in/{MARKUP}.capture"), "--effort", "quick"]).out;
    assert!(explanation.lines().count() > 1 && explained.contains(explanation), "{explanation}\n{explained}");

    let table = folder.expect(1, "report out --csv").out;
    let names: Vec<_> =
        csv::Reader::from_reader(table.as_bytes()).records().map(|row| row.unwrap()[0].to_owned()).collect();
    assert_eq!((&names[0], names.len()), (&format!("'{MARKUP}"), 5));
}

/// What a page holds of its first target's shaders.
fn details(folder: &Folder, arguments: &str) -> Vec<Value> {
    folder.expect(0, &format!("report {arguments} --html page.html"));
    let page = folder.read("page.html");
    let data = page.split("application/json\">").nth(1).and_then(|rest| rest.split("</script>").next()).unwrap();
    json(data)["targets"][0]["shaders"].as_array().unwrap().iter().map(|shader| shader[5].clone()).collect()
}

#[test]
fn the_page_shows_only_what_is_true_of_its_runs() {
    let text = example(Gpu::Navi21, "outline.frag");
    let folder = Folder::new()
        .with("a.capture", &text)
        .with("m.toml", "features.dpp = false\nfeatures.dpp_after_allocation = false");
    folder.expect(0, "compile a.capture -o on --effort none");
    folder.expect(0, "compile a.capture -o off --effort none --cost-model m.toml");
    let detail = &details(&folder, "on off")[0];
    assert_eq!(
        [&detail["before"]["Ok"], &detail["after"]["Ok"]],
        [&folder.read("on/a.asm"), &folder.read("off/a.asm")]
    );
    assert!(detail["explanation"]["Ok"].is_string() && detail["before"] != detail["after"], "{detail}");
    assert!(details(&folder, "off --no-explain")[0]["explanation"].is_null());
    assert_eq!(details(&folder, "off --details 0"), [Value::Null]);

    let error = |folder: &Folder, part: &str| details(folder, "off")[0][part]["Err"].as_str().unwrap().to_owned();
    let folder = folder.with("off/a.bin", "");
    assert_eq!(error(&folder, "after"), "off/a.bin: this file has changed since the run");
    let folder = folder.with("m.toml", "");
    assert!(error(&folder, "explanation").contains("no longer give this code"));
    let folder = folder.with("a.capture", text.replace("fmul", "fadd"));
    assert!(error(&folder, "before").ends_with("a.capture: this input has changed since the run"));
}
