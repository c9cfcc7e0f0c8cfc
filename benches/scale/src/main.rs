//! Studies the presets at sizes that cannot be timed on a small machine; `docs/scale.md` gives the method.
//!
//! Start with `study`, which runs the `cases` on a `simulator` of each `platform` and keeps the `times`.

mod bound;
mod cases;
mod counts;
mod fit;
mod lines;
mod messages;
mod paths;
mod platform;
mod plot;
mod race;
mod recorded;
mod simulator;
mod study;
mod summary;
mod times;
mod winless;

use anyhow::{Result, bail, ensure};
use cases::Case;
use simulator::Job;
use std::{io::Write, path::Path};
use summary::{CONTENDERS, Standing};
use times::Times;

const USAGE: &str = "\
usage: benches/scale/run [--quick] [--nodes N] [--ranks N] [--times FILE]
                                                    simulate, and print CSV; FILE keeps all times and is resumed
       benches/scale/run summary [FILE]             print the geometric means of a study
       benches/scale/run fit [FILE]                 fit the cost model to a study and to the recorded timings
       benches/scale/run winless [FILE]             list the candidates that win nowhere
       benches/scale/run plot FOLDER [FILE]         draw a study as SVG
       benches/scale/run lines                      count the cache-line transfers of the presets within a node
FILE is benches/scale/times.csv, the full study, unless another is named.";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let text = match arguments[..] {
        ["summary"] | ["summary", _] => summary::table(&standings(&read(arguments.get(1))?)),
        ["fit"] | ["fit", _] => fit::report(&read(arguments.get(1))?)?,
        ["winless"] | ["winless", _] => winless::report(&read(arguments.get(1))?)?,
        ["plot", folder] | ["plot", folder, _] => {
            return plot::draw(&standings(&read(arguments.get(2))?), Path::new(folder));
        }
        ["lines"] => lines::csv(),
        ["-h" | "--help"] => format!("{USAGE}\n"),
        _ => return study(&arguments),
    };
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

fn read(file: Option<&&str>) -> Result<Times> {
    Times::read(Path::new(file.unwrap_or(&concat!(env!("CARGO_MANIFEST_DIR"), "/times.csv"))))
}

fn standings(times: &Times) -> Vec<Standing> {
    times.0.keys().map(|case| Standing::of(case, times)).collect()
}

fn study(mut options: &[&str]) -> Result<()> {
    let (mut cases, mut nodes, mut ranks, mut file) = (cases::full(), None, None, None);
    while !options.is_empty() {
        match options {
            ["--quick", rest @ ..] => (cases, options) = (cases::quick(), rest),
            ["--nodes", count, rest @ ..] => (nodes, options) = (Some(*count), rest),
            ["--ranks", count, rest @ ..] => (ranks, options) = (Some(*count), rest),
            ["--times", name, rest @ ..] => (file, options) = (Some(Path::new(*name)), rest),
            _ => bail!("{USAGE}"),
        }
    }
    if let Some(nodes) = nodes {
        cases.retain(|case| case.layout.nodes.to_string() == nodes);
        ensure!(!cases.is_empty(), "the study has no layout of {nodes} nodes");
    }
    if let Some(ranks) = ranks {
        cases.retain(|case| case.layout.ranks.to_string() == ranks);
        ensure!(!cases.is_empty(), "the study has no layout of {ranks} ranks");
    }
    simulate(&cases, file)
}

fn simulate(cases: &[Case], file: Option<&Path>) -> Result<()> {
    let mut times = file.filter(|file| file.exists()).map_or(Ok(Times::default()), Times::read)?;
    let (job, mut out, mut standings) = (Job::compile()?, std::io::stdout(), Vec::new());
    writeln!(out, "platform,collective,nodes,ranks,bytes,contender,seconds")?;
    for cases in cases.chunk_by(|a, b| (a.layout, a.platform) == (b.layout, b.platform)) {
        study::simulate(&job, cases, &mut times, |times| file.map_or(Ok(()), |file| times.write(file)))?;
        for case in cases {
            let standing = Standing::of(case, &times);
            for (contender, seconds) in CONTENDERS.iter().zip(standing.seconds()) {
                if let Some(seconds) = seconds {
                    writeln!(out, "{},{contender},{seconds:e}", times::columns(case))?;
                }
            }
            standings.push(standing);
        }
    }
    eprintln!("Simulated. How many times as fast colltune is, by geometric mean:\n\n{}", summary::table(&standings));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use colltune_algorithms::find;
    use summary::mean_of;

    /// The candidates are today's, so this fails if a change to the cost model keeps the winners out of the races.
    #[test]
    fn the_saved_study_is_whole_and_races_come_close_to_its_best_presets() {
        let times = read(None).unwrap();
        let mut cases = cases::full();
        cases.sort_unstable();
        assert!(cases.iter().eq(times.0.keys()), "run the study with --times benches/scale/times.csv");
        let standings = standings(&times);
        for standing in &standings {
            let is_timed = standing.first_choice.is_some() && standing.best_selector().is_some();
            assert!(is_timed, "{}", times::columns(&standing.case));
        }
        // The best preset with hindsight, or the host if that is faster still.
        let attainable = |it: &Standing| Some(it.any?.min(it.selectors[it.best_selector()?]?));
        assert!(mean_of(&standings, |it| Some(attainable(it)? / it.raced[it.best_selector()?]?)) > 0.96);
    }

    /// The larger layouts take too long, and an algorithm that changes for them nearly always does for these.
    #[test]
    fn the_saved_times_are_those_of_todays_schedules() {
        let times = read(None).unwrap();
        for (case, saved) in times.0.iter().filter(|(case, _)| case.layout.ranks <= 32 && case.bytes <= 1 << 10) {
            let topology = case.layout.topology();
            for (preset, time) in saved.iter().filter_map(|(name, time)| Some((find(case.kind, name)?, time))) {
                assert!(
                    time.schedules == messages::hash(&messages::of_all_ranks(preset, case, &topology)),
                    "{},{} has changed: run the study with --times benches/scale/times.csv",
                    times::columns(case),
                    preset.name
                );
            }
        }
    }
}
