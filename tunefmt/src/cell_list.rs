//! Stores [`Cells`] as a list of flat records, for `#[serde(with = "colltune_tunefmt::cell_list")]`.

use crate::{Cell, CellKey, Collective, Cores, Evidence, RunTimes, Shape, SizeClass, Variant};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::{borrow::Cow, collections::BTreeMap};

pub type Cells = BTreeMap<CellKey, Cell>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Record<'a> {
    collective: Collective,
    #[serde(default, skip_serializing_if = "Variant::is_plain")]
    variant: Variant,
    ranks: u32,
    nodes: u32,
    ranks_per_node: u32,
    bytes: SizeClass,
    #[serde(default, skip_serializing_if = "Cores::is_unrecorded")]
    cores: Cores,
    #[serde(default)]
    winner: Option<Cow<'a, str>>,
    #[serde(default)]
    evidence: Cow<'a, BTreeMap<String, Evidence>>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    runs: Cow<'a, [RunTimes]>,
}

pub fn serialize<S: Serializer>(cells: &Cells, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cells.iter().map(|(key, cell)| Record {
        collective: key.collective,
        variant: key.variant,
        ranks: key.shape.ranks,
        nodes: key.shape.nodes,
        ranks_per_node: key.shape.ranks_per_node,
        bytes: key.size,
        cores: cell.cores,
        winner: cell.winner.as_deref().map(Cow::Borrowed),
        evidence: Cow::Borrowed(&cell.evidence),
        runs: Cow::Borrowed(&cell.runs),
    }))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Cells, D::Error> {
    let mut cells: Vec<_> = Vec::<Record>::deserialize(deserializer)?.into_iter().map(Record::into_cell).collect();
    cells.sort_by_key(|(key, _)| *key);
    if let Some(pair) = cells.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let (collective, CellKey { shape, size, .. }) = (pair[0].0.name(), pair[0].0);
        let (ranks, least, most) = (shape.ranks, size.min_bytes(), size.max_bytes());
        return Err(D::Error::custom(format!("two cells cover {collective} on {ranks} ranks at {least}-{most} bytes")));
    }
    Ok(cells.into_iter().collect())
}

impl Record<'_> {
    fn into_cell(self) -> (CellKey, Cell) {
        let shape = Shape { ranks: self.ranks, nodes: self.nodes, ranks_per_node: self.ranks_per_node };
        let (winner, evidence) = (self.winner.map(Cow::into_owned), self.evidence.into_owned());
        let cell = Cell { winner, evidence, cores: self.cores, runs: self.runs.into_owned(), from_store: false };
        (CellKey { collective: self.collective, variant: self.variant, shape, size: self.bytes }, cell)
    }
}
