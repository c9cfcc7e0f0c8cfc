use super::answer::Answer;
use colltune_tunefmt::TuningFile;
use std::path::PathBuf;

fn missing(what: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{what} needs polars, which this build leaves out: rebuild with `cargo build --release --features \
         colltune/polars`, or load `colltune dump --format csv` into any SQL tool"
    )
}

pub fn query(_: &str, _: &[PathBuf]) -> anyhow::Result<Answer> {
    Err(missing("`query`"))
}

pub fn parquet(_: &TuningFile) -> anyhow::Result<Vec<u8>> {
    Err(missing("Parquet"))
}
