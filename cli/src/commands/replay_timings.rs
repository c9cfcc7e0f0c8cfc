//! Reads the recorded timings that `colltune replay` draws from.

use anyhow::{Context, bail, ensure};
use colltune_tunefmt::{CellKey, Collective, Kind, Shape, SizeClass};
use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

const COLUMNS: [&str; 7] = ["run", "collective", "nodes", "ranks", "bytes", "algorithm", "times_ns"];
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The rows that may be compared with each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct RecordedCase {
    pub run: String,
    pub collective: Collective,
    pub nodes: u32,
    pub ranks: u32,
    /// The whole vector, of which some collectives give each rank one block.
    pub bytes: u64,
}

impl RecordedCase {
    /// The size as colltune counts it.
    pub fn size(&self) -> u64 {
        use Kind::*;
        match self.collective.kind {
            Allgather | Alltoall | Gather | Scatter | ReduceScatterBlock => self.bytes / u64::from(self.ranks),
            _ => self.bytes,
        }
    }

    pub fn cell(&self) -> CellKey {
        let shape = Shape { ranks: self.ranks, nodes: self.nodes, ranks_per_node: self.ranks.div_ceil(self.nodes) };
        CellKey::new(self.collective, shape, SizeClass::of(self.size()))
    }
}

/// Each algorithm's nanoseconds, in call order.
pub type Rows = BTreeMap<String, Vec<u64>>;

pub fn read(path: &Path) -> anyhow::Result<BTreeMap<RecordedCase, Rows>> {
    let file = File::open(path)?;
    let too_large = || format!("the file is past the limit of {} GiB", MAX_FILE_BYTES >> 30);
    ensure!(file.metadata()?.len() < MAX_FILE_BYTES, too_large());
    let mut reader =
        csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_reader(file.take(MAX_FILE_BYTES));
    let header = reader.headers()?;
    let mut positions = [0; COLUMNS.len()];
    for (position, column) in positions.iter_mut().zip(COLUMNS) {
        *position = header.iter().position(|title| title.eq_ignore_ascii_case(column)).with_context(|| {
            format!("the first line has no column {column:?}; it must name {}, with commas between", COLUMNS.join(", "))
        })?;
    }

    let (columns, mut cases) = (header.len(), BTreeMap::<RecordedCase, Rows>::new());
    for record in reader.records() {
        let record = record?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let line = || format!("line {}", record.position().map_or(0, csv::Position::line));
        ensure!(record.iter().skip(columns).all(str::is_empty), "{}: it has more fields than the header", line());
        let fields = positions.map(|position| record.get(position).unwrap_or_default());
        let (case, algorithm, times) = parse_row(fields).with_context(line)?;
        if cases.entry(case).or_default().insert(algorithm.to_owned(), times).is_some() {
            bail!("{}: an earlier row has the same case and the same algorithm, {algorithm:?}", line());
        }
    }
    ensure!(reader.get_ref().limit() > 0, too_large());
    Ok(cases)
}

fn parse_row(fields: [&str; COLUMNS.len()]) -> anyhow::Result<(RecordedCase, &str, Vec<u64>)> {
    let [run, collective, nodes, ranks, bytes, algorithm, times] = fields;
    let case = RecordedCase {
        run: run.to_owned(),
        collective: collective.parse().map_err(anyhow::Error::msg)?,
        nodes: number(nodes, "nodes")?,
        ranks: number(ranks, "ranks")?,
        bytes: number(bytes, "bytes")?,
    };
    ensure!(case.nodes > 0 && case.ranks > 0, "nodes and ranks must be 1 or more");
    ensure!(!algorithm.is_empty(), "the algorithm has no name");
    let times = times.split_whitespace().map(|time| number(time, "times_ns")).collect::<Result<_, _>>()?;
    Ok((case, algorithm, times))
}

fn number<T: std::str::FromStr>(text: &str, column: &str) -> anyhow::Result<T> {
    text.parse().ok().with_context(|| format!("{text:?} under {column} is not a whole number in range"))
}
