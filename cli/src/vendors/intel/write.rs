//! Writes `I_MPI_ADJUST_*` settings as a script to source.

use crate::vendors::{
    bands::{Band, BandMaker, SizeStep, VendorFormat, own_choice_everywhere},
    export::{ExportOptions, ExportedRules},
    origin::Origin,
};
use colltune_algorithms::{
    Preset,
    vendor::{Vendor, to_intel},
};
use colltune_tunefmt::{
    Collective, SizeScale, TuningFile,
    adjust::{self, Choice, Clause, Condition},
};

const FIRST_RELEASE_WITH_PRESETS: u32 = 2019;

struct Intel;

impl VendorFormat for Intel {
    type Algorithm = u32;
    const VENDOR: Vendor = Vendor::Intel;
    /// Intel does not say how wide its numbers are, so they are kept within a C `int`.
    const MAX_SIZE: u64 = i32::MAX as u64;

    fn algorithm(&self, collective: Collective, preset: &Preset) -> Result<u32, String> {
        to_intel(preset, collective.nonblocking).ok_or_else(Self::no_counterpart)
    }

    fn kept_algorithm(&self, _: Collective, origin: &Origin) -> Option<Result<u32, String>> {
        if let Origin::Intel(number) = *origin { Some(Ok(number)) } else { None }
    }

    fn scale(&self, _: Collective) -> Option<SizeScale> {
        Some(SizeScale::AsIs)
    }
}

pub fn write(file: &TuningFile, options: &ExportOptions) -> ExportedRules {
    let full_grammar = options.release.is_some_and(|(year, _)| year < FIRST_RELEASE_WITH_PRESETS);
    let mut maker = BandMaker::new(file, Intel);
    let mut body = String::new();
    // Without its variable a collective keeps Intel's tuned table, which 0 would switch off.
    for (collective, bands) in maker.plan().into_iter().filter(|(_, bands)| !own_choice_everywhere(bands)) {
        let ends_early = |band: &Band<u32>| band.steps.last().is_some_and(|step| step.algorithm.is_some());
        if full_grammar && (bands.len() > 1 || bands[0].steps.len() > 1) && bands.iter().any(ends_early) {
            maker.lose(collective, format_args!("sizes above {} get Intel's own choice", Intel::MAX_SIZE));
        }
        let clauses = match full_grammar {
            true => bands.iter().flat_map(|band| clauses(band, bands.len() > 1)).collect(),
            false => obeyed_clauses(bands, |loss| maker.lose(collective, loss)),
        };
        if clauses.iter().any(|clause| clause.choice == Choice::Number(0)) {
            maker.lose(collective, "where no rule applies, 0 gives Intel's basic logic and not its tuned table");
        }
        body += &format!("export {}='{}'\n", adjust::variable_name(collective), adjust::to_value(&clauses));
    }
    let switch_on = vec!["source this file before mpiexec".into()];
    maker.finish(switch_on).with_text(|comments| format!("{comments}{body}"))
}

/// Clauses that mean the same by the manual and to Intel MPI 2021. Once a value has an `@`, that keeps only one clause
/// for each range of ranks. So a value chooses either by size, as the largest tuned rank count does, or by rank count.
fn obeyed_clauses(mut bands: Vec<Band<u32>>, mut lose: impl FnMut(String)) -> Vec<Clause> {
    let by_size = bands.iter().rposition(Band::chooses).filter(|&index| bands[index].steps.len() > 1);
    let several = bands.len() > 1;
    for (index, band) in bands.iter_mut().enumerate().filter(|(_, band)| band.chooses()) {
        let ranks = band.first_ranks;
        if by_size == Some(index) && several {
            lose(format!("Intel MPI cannot fence sizes by ranks, so the rules for {ranks} ranks serve every count"));
        } else if by_size.map_or(band.steps.len() > 1, |kept| kept != index) {
            lose(format!("Intel MPI chooses by size at one rank count only; for {ranks}, export `--ranks {ranks}`"));
            band.steps = vec![SizeStep { first_size: 0, last_size: None, algorithm: None }];
        }
    }
    match by_size {
        Some(index) => clauses(&bands[index], false),
        None => bands.iter().flat_map(|band| clauses(band, several)).collect(),
    }
}

/// One clause for each step, ascending and with no gap, since Intel MPI 2021 heeds only upper bounds.
fn clauses(band: &Band<u32>, names_ranks: bool) -> Vec<Clause> {
    let ranks = names_ranks.then(|| band.first_ranks..=band.last_ranks.unwrap_or(i32::MAX as u32));
    let clause = |step: &SizeStep<u32>| {
        let bytes = step.first_size..=step.last_size.unwrap_or(Intel::MAX_SIZE);
        let is_conditional = names_ranks || band.steps.len() > 1;
        let conditions = Vec::from_iter(is_conditional.then(|| Condition { bytes, ranks: ranks.clone() }));
        Clause { choice: Choice::Number(step.algorithm.unwrap_or(0)), conditions }
    };
    band.steps.iter().map(clause).collect()
}
