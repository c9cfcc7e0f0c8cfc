//! What `colltune bench` ends with.

use super::destination::Destination;
use crate::{
    driver::{
        LinkTimes,
        ranks::{COMPUTING, IMAGE_BYTES},
    },
    output::{Table, printable, units},
    selection::describe_shape,
    shell::shell_words,
};
use colltune_tunefmt::{CellKey, Collective, NATIVE, Platform, Shape, TuningFile};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct BenchReport {
    platform: Platform,
    file: String,
    host_algorithms: bool,
    out_of_time: bool,
    collectives: Vec<BenchRow>,
    pub transfers: Vec<LinkTimes>,
    /// Each shape that was asked for and not measured, with the cause.
    pub missed: Vec<String>,
}

#[derive(Serialize)]
struct BenchRow {
    collective: Collective,
    shape: Shape,
    cells: usize,
    decided: usize,
    /// The cells that `native` lost.
    improved: usize,
    /// The geometric mean over the decided cells.
    gain: Option<f64>,
}

impl BenchReport {
    pub fn new(
        destination: &Destination,
        host_algorithms: bool,
        platform: Platform,
        file: &TuningFile,
        cells: &[CellKey],
        out_of_time: bool,
    ) -> Self {
        let mut series = BTreeMap::<_, Vec<_>>::new();
        for key in cells {
            series.entry((key.shape, key.collective)).or_default().push(file.cells.get(key));
        }
        let rows = series.into_iter().map(|((shape, collective), cells)| {
            let decided: Vec<_> = cells.iter().flatten().filter(|cell| cell.winner.is_some()).collect();
            BenchRow {
                collective,
                shape,
                cells: cells.len(),
                decided: decided.len(),
                improved: decided.iter().filter(|cell| cell.preset() != NATIVE).count(),
                gain: units::geometric_mean(decided.iter().filter_map(|cell| cell.gain())),
            }
        });
        let file = destination.path().to_string_lossy().into();
        let (transfers, missed) = (Vec::new(), Vec::new());
        Self { platform, file, host_algorithms, out_of_time, collectives: rows.collect(), transfers, missed }
    }

    pub fn render(&self) -> String {
        let mut text = format!("{}\n", self.platform);
        for rows in self.collectives.chunk_by(|a, b| a.shape == b.shape) {
            let mut table = Table::new(&["collective", ">cells", ">decided", ">improved", ">gain"]).indented(2);
            for row in rows {
                let counts = [row.cells, row.decided, row.improved].map(|count| count.to_string());
                let gain = row.gain.map_or("-".into(), units::ratio);
                table.row([row.collective.to_string()].into_iter().chain(counts).chain([gain]));
            }
            text += &format!("\n{}\n{table}", describe_shape(rows[0].shape));
        }
        text.extend(self.transfers.iter().map(render_link));
        text += "\n";
        text.extend(self.advice().iter().map(|line| format!("{}\n", printable(line))));
        text
    }

    fn advice(&self) -> Vec<String> {
        let (file, mut lines) = (shell_words([&self.file]), Vec::new());
        lines.extend(self.missed.iter().map(|missed| format!("Not measured: {missed}.")));
        let open: usize = self.collectives.iter().map(|row| row.cells - row.decided).sum();
        if open > 0 {
            let cause = if self.out_of_time { "The budget ran out. " } else { "" };
            let cells = units::count(open, "undecided cell");
            lines.push(format!("{cause}Nothing is shown yet in {cells}; --resume goes on with them."));
        }
        if self.collectives.iter().all(|row| row.decided == 0) {
            return lines;
        }
        lines.push(if self.host_algorithms {
            let target = self.platform.host.to_lowercase().replace("intel mpi", "intel").replace(' ', "");
            let release =
                if target == "intel" { String::new() } else { format!(" --release {}", self.platform.host_version) };
            format!("Turn the result into the host's own rules: colltune export --to {target}{release} {file}")
        } else {
            format!("See the winners with `colltune inspect {file}`, and prove the gain with `colltune verify`.")
        });
        lines
    }
}

fn render_link(link: &LinkTimes) -> String {
    let place = if link.between_nodes { "Between nodes" } else { "Within a node" };
    let mut text = format!("\n{place}: point-to-point latency {}\n", units::nanoseconds(link.latency_ns));
    if link.passive.is_empty() {
        return text;
    }
    let (size, computing) = (IMAGE_BYTES / 1_000_000, COMPUTING.as_millis());
    let titles = [&format!("{size} MB passive-target"), ">target in MPI", &format!(">target computes {computing} ms")];
    let mut table = Table::new(&titles).indented(2);
    for passive in &link.passive {
        let times = [passive.target_in_mpi_ns, passive.target_computing_ns].map(|ns| units::nanoseconds(ns as f64));
        table.row([passive.operation.clone()].into_iter().chain(times));
    }
    text += &table.to_string();
    let stall_ns = COMPUTING.as_nanos() as u64 * 4 / 5;
    if link.passive.iter().any(|passive| passive.target_computing_ns > stall_ns.max(2 * passive.target_in_mpi_ns)) {
        text += "  Transfers wait for the target's next MPI call. I_MPI_ASYNC_PROGRESS=1 under colltune moves them.\n";
    }
    text
}
