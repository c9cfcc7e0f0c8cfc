//! Every number that steers tuning, each with its reason. None of them stands for a cost: costs are measured.

// What trials may cost.

/// The default share of a cell's own time that its race may lose when nothing is written.
pub const PASSING_SHARE: f64 = 0.05;
/// The same when its evidence is written, and so serves later runs too. It is also their share of the whole run.
pub const LASTING_SHARE: f64 = 0.1;
/// For that, a shorter run and a rarer cell count as this long, so that short runs add up to a tuning file too.
pub const SHORTEST_RUN_NS: f64 = 1e9;
pub const FEWEST_LASTING_CALLS: f64 = 200.0;
/// Nobody notices so much in one cell, and a race of the shortest calls needs no more.
pub const UNNOTICED_NS: f64 = 2e6;
/// The share of a cell's time that the guard may take in the long run.
pub const CHECK_SHARE: f64 = 0.01;
/// A race starts once it can afford this many calls and exchanges. With less it would end before it had a result.
pub const RACE_ENTRY: f64 = 8.0;
/// A trial that takes longer than this many calls was interrupted, and that is not its cost.
pub const INTERRUPTED_CALLS: f64 = 100.0;

// When a cell has trials.

/// A first choice that has evidence or shared memory on its side runs unchecked for this many calls or bytes. A cell that
/// is hardly used then pays for no check, and one with long calls soon learns whether the choice was right.
pub const UNCHECKED_CALLS: u64 = 64;
pub const UNCHECKED_BYTES: u64 = 16 << 20;
/// The calls before a settled race resumes, and before the next check, are at most this many times the calls so far.
pub const GROWTH: u64 = 8;
/// Checks that lay closer would take most of a short run's gain.
pub const FEWEST_CALLS_BETWEEN_CHECKS: u64 = 256;
/// A check's stretches are at least this many times shorter than the cell's past. The longest fill the queues between ranks.
pub const CALLS_PER_STRETCH_CALL: f64 = 64.0;
pub const LONGEST_STRETCH: u64 = 64;
/// The blocks of `colltune verify` grow in the same way, from this many calls.
pub const SHORTEST_BLOCK: u64 = 4;
/// The trials of one plan, which is as many as a board has room for.
pub const MOST_TRIALS: usize = 16;

// The race.

/// No candidate needs more calls than this.
pub const MOST_CALLS: u64 = 100;
/// Evidence that is written is expected to serve this many calls, or this much time in calls if that is more.
pub const LASTING_CALLS: f64 = 1000.0;
pub const LASTING_NS: f64 = 10e6;
/// What any trial is taken to cost, as a share of a call, so that a race among equals ends too.
pub const TRIAL_PRICE: f64 = 0.4;
/// The most candidates that one batch warms up. A run may have only ten calls, and most of them should count.
pub const MOST_COLD: usize = 3;
/// The most trials of one candidate in a batch, since each may show that the rest are not needed.
pub const LONGEST_STRIDE: u64 = 6;
/// A candidate that yields no time this often in a row is out.
pub const MOST_MISSES: u32 = 8;
/// What is gained, as a share of a call's time, if a candidate that looks fully promising is tried.
pub const UNTRIED_GAIN: f64 = 0.03;
/// The same for going on with one that may be a slow starter. A host's allocator can make a preset's first two dozen
/// calls four times as slow, so this halves only at a lag of `SLOW_START_LAG`, and ends soon after `SLOW_START_CALLS`.
pub const SLOW_START_GAIN: f64 = 0.05;
pub const SLOW_START_LAG: f64 = 3.0;
pub const SLOW_START_CALLS: f64 = 24.0;
/// How far the first call may lie from the later ones, on the log scale, beyond what the spread of the times shows.
pub const FIRST_CALL_ERROR: f64 = 0.1;
/// So many of the presets that did best in nearby cells join the cost model's candidates.
pub const FORECAST_FAVOURITES: usize = 5;
/// A race that cannot count on a second plan has no times to drop losers by, so it takes only this many candidates, and
/// none whose expected lag is greater.
pub const BLIND_CANDIDATES: usize = 7;
pub const BLIND_LAG: f64 = 0.35;

// The first choice.

/// Hosts let the sender of so short a message leave at once, and programs lean on that.
pub const EAGER_BYTES: u64 = 8 << 10;
/// A guess takes the network to be this many times as slow as the model says: its messages where all ranks send at once,
/// and elsewhere its bytes. A thrifty preset then starts, and loses little if the network turns out to be idle.
pub const CONTENTION: f64 = 2.5;
/// So few ranks exchange so short a message fastest in one step.
pub const FEW_RANKS: u32 = 8;
pub const SHORT_BYTES: u64 = 1 << 10;
/// Above this, longer chunks pay.
pub const LONG_BYTES: u64 = 64 << 10;
/// Shorter chunks gain little where they win, and can take twice as long where they lose.
pub const LEAST_CHUNK_BYTES: u32 = 8 << 10;

// Cells with no size.

/// Moving this much takes about as long as starting a call.
pub const BYTES_PER_WEIGHT: u64 = 4096;
/// What the cost model takes their blocks for, until the traffic shows longer ones.
pub const SHORT_BLOCK_BYTES: u64 = 64;

// The exchange across nodes.

/// The children of a rank in the tree that times climb. Their messages then take about as long as one more level would.
pub const TREE_RADIX: usize = 16;
/// The round trips by which two nodes compare their clocks. The first often finds one of them busy.
pub const PINGS: u32 = 3;
/// After this many round trips, clocks that drift by 100 in a million have parted by one.
pub const CLOCK_LIFE: u64 = 10_000;
/// The synchronising calls between two rounds for non-blocking cells, while those have plans to get.
pub const CALLS_BETWEEN_ROUNDS: u64 = 32;

// The forecast.

/// What a doubling of the size, of the nodes or of the ranks on a node adds to the distance between two cells.
pub const PER_DOUBLING: f64 = 0.5;
/// Many algorithms take extra steps unless the ranks are a power of two.
pub const OTHER_PARITY: f64 = 2.0;
/// Another shape was measured on other cores and links.
pub const OTHER_SHAPE: f64 = 1.0;
/// Shapes that lie further away than this are no witnesses for a choice that gets no trial.
pub const WITNESS_REACH: f64 = 4.0;
/// The cells that are consulted. Those further off would weigh next to nothing.
pub const NEAREST_CELLS: usize = 12;
/// The weight of the cost model, which is that of a cell at a distance of about 2.
pub const MODEL_WEIGHT: f64 = 0.01;
/// A cost model knows nothing of this machine, so only this part of its lag is believed.
pub const MODEL_TRUST: f64 = 0.5;
/// The lag of a preset of which nothing is known, and the doubt about it.
pub const UNKNOWN_LAG: f64 = 0.3;
pub const UNKNOWN_DOUBT: f64 = 0.8;
/// The doubt that is left where all cells agree: a fixed part, and a part of the lag.
pub const LEAST_DOUBT: f64 = 0.1;
pub const DOUBT_PER_LAG: f64 = 0.25;
/// The lag elsewhere that makes a preset half as promising as a winner.
pub const HALF_PROMISE_LAG: f64 = 0.1;
/// The promise of the cost model's favourite.
pub const GUESSED_PROMISE: f64 = 0.6;
/// One disaster must not outweigh several wins.
pub const MOST_LAG: f64 = 3.0;
