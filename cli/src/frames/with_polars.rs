use super::answer::Answer;
use crate::{
    files, output,
    timings::{self, COLUMNS},
};
use anyhow::anyhow;
use colltune_tunefmt::TuningFile;
use polars::{prelude::*, sql::SQLContext};
use serde_json::Value;
use std::path::PathBuf;

/// The table of timings, followed by `labels` that are the same in every row.
fn frame(file: &TuningFile, labels: &[(&str, &str)]) -> PolarsResult<DataFrame> {
    let rows: Vec<_> = timings::rows(file).collect();
    let columns = COLUMNS.map(|(name, column)| match column {
        timings::Column::Text(get) => Column::new(name.into(), Vec::from_iter(rows.iter().map(get))),
        timings::Column::Count(get) => Column::new(name.into(), Vec::from_iter(rows.iter().map(get))),
        timings::Column::Measure(get) => Column::new(name.into(), Vec::from_iter(rows.iter().map(get))),
        timings::Column::Flag(get) => Column::new(name.into(), Vec::from_iter(rows.iter().map(get))),
    });
    let platform = &file.platform;
    let platform = [("cpu", &*platform.cpu), ("host", &platform.host), ("host_version", &platform.host_version)];
    let labels = platform.iter().chain(labels).map(|&(name, text)| Column::new(name.into(), vec![text; rows.len()]));
    DataFrame::new(rows.len(), columns.into_iter().chain(labels).collect())
}

pub fn query(sql: &str, paths: &[PathBuf]) -> anyhow::Result<Answer> {
    let progress = output::progress("reading", paths.len());
    let mut frames = Vec::new();
    for path in paths {
        frames.push(frame(&files::tuning_file(path)?, &[("file", &path.to_string_lossy())])?.lazy());
        progress.inc(1);
    }
    let mut context = SQLContext::new();
    context.register("timings", concat(frames, UnionArgs::default())?);
    let result = context.execute(sql).and_then(LazyFrame::collect).map_err(|error| {
        let cause = error.to_string();
        anyhow!("{} (the table is `timings`; see `colltune query --help`)", cause.lines().next().unwrap_or_default())
    })?;
    let row = |index| result.columns().iter().map(|column| column.get(index).map(to_json)).collect();
    Ok(Answer {
        columns: result.columns().iter().map(|column| column.name().to_string()).collect(),
        rows: (0..result.height()).map(row).collect::<PolarsResult<_>>()?,
    })
}

fn to_json(value: AnyValue) -> Value {
    match value {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(flag) => flag.into(),
        _ if value.is_float() => value.extract::<f64>().into(),
        _ if value.is_unsigned_integer() => value.extract::<u64>().into(),
        _ if value.is_signed_integer() => value.extract::<i64>().into(),
        _ => value.str_value().into(),
    }
}

pub fn parquet(file: &TuningFile) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).finish(&mut frame(file, &[])?)?;
    Ok(bytes)
}
