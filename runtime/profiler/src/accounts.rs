//! A rank's calls by communicator, function and size.

use crate::job::{CommIdentity, Members};
use crate::samples::Samples;
use colltune_host::Comm;
use colltune_tunefmt::{Shape, SizeClass, coverage::Reason, profile::Tally};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The communicators that are kept apart. Later ones are summed by shape.
const MOST_APART: usize = 64;

/// What names an account on all ranks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AccountKey {
    /// The id, and the lowest world rank; None for a sum of communicators.
    pub one: Option<(u32, u32)>,
    pub ranks: u32,
    pub shape: Option<Shape>,
    pub untunable: Option<Reason>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub tally: Tally,
    pub samples: Samples,
}

pub struct Account {
    /// None for the calls that take no communicator.
    pub key: Option<AccountKey>,
    pub name: String,
    /// Places in the list of rows, by the function's place in the recorder.
    pub rows: FxHashMap<(u16, SizeClass), usize>,
}

/// Where a communicator's calls go.
#[derive(Clone, Copy)]
pub struct Posting {
    pub account: usize,
    /// Its members' place in the list of groups, if they are all of this job.
    group: Option<usize>,
}

impl Posting {
    pub const UNATTACHED: Self = Self { account: 0, group: None };

    /// Whether its messages have both their ends in this profile.
    #[inline]
    pub fn is_within_the_job(&self) -> bool {
        self.group.is_some()
    }
}

pub struct Accounts {
    pub list: Vec<Account>,
    pub rows: Vec<Row>,
    live: FxHashMap<Comm, Posting>,
    /// Most calls are like the one before, and these two save them the maps. This one is by the function's place.
    latest_rows: Vec<Option<((usize, SizeClass), usize)>>,
    latest_place: Option<(Comm, Posting)>,
    /// An empty entry is free.
    groups: Vec<Option<Members>>,
}

impl Accounts {
    pub fn new() -> Self {
        let unattached = Account { key: None, name: String::new(), rows: FxHashMap::default() };
        Self {
            list: vec![unattached],
            rows: Vec::new(),
            latest_rows: Vec::new(),
            latest_place: None,
            live: FxHashMap::default(),
            groups: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn place_of(&mut self, comm: Comm) -> Option<Posting> {
        match self.latest_place {
            Some((latest, place)) if latest == comm => Some(place),
            _ => self.look_up_place(comm),
        }
    }

    #[inline(never)]
    fn look_up_place(&mut self, comm: Comm) -> Option<Posting> {
        let place = *self.live.get(&comm)?;
        self.latest_place = Some((comm, place));
        Some(place)
    }

    #[inline(always)]
    pub fn row(&mut self, account: usize, function: u16, size: SizeClass) -> &mut Row {
        let row = match self.latest_rows.get(usize::from(function)) {
            Some(&Some((latest, row))) if latest == (account, size) => row,
            _ => self.look_up_row(account, function, size),
        };
        &mut self.rows[row]
    }

    #[inline(never)]
    fn look_up_row(&mut self, account: usize, function: u16, size: SizeClass) -> usize {
        let row = *self.list[account].rows.entry((function, size)).or_insert_with(|| {
            self.rows.push(Row::default());
            self.rows.len() - 1
        });
        let function = usize::from(function);
        self.latest_rows.resize(self.latest_rows.len().max(function + 1), None);
        self.latest_rows[function] = Some(((account, size), row));
        row
    }

    #[inline]
    pub fn world_rank(&self, place: &Posting, rank: u32) -> Option<u32> {
        self.groups[place.group?].as_deref()?.as_ref().get(rank as usize).copied()
    }

    #[cold]
    pub fn open(&mut self, comm: Comm, ranks: u32, CommIdentity { id, members, untunable }: CommIdentity) {
        if self.live.contains_key(&comm) {
            return;
        }
        let apart = self.list.iter().filter(|account| account.key.is_some_and(|key| key.one.is_some())).count();
        let (group, shape) = members.unzip();
        let first_rank = group.as_deref().and_then(|group| group.as_ref().iter().copied().min());
        let one = id.filter(|&id| apart < MOST_APART || id == 0).zip(first_rank);
        let key = AccountKey { one, ranks, shape, untunable };
        let account = self.list.iter().position(|account| account.key == Some(key)).unwrap_or_else(|| {
            self.list.push(Account { key: Some(key), name: String::new(), rows: FxHashMap::default() });
            self.list.len() - 1
        });
        let group = group.map(|group| {
            let free = self.groups.iter().position(Option::is_none).unwrap_or(self.groups.len());
            self.groups.resize(self.groups.len().max(free + 1), None);
            self.groups[free] = Some(group);
            free
        });
        self.live.insert(comm, Posting { account, group });
    }

    /// Programs name a communicator at any time, so its last name is taken.
    pub fn close(&mut self, comm: Comm, name: String) {
        let Some(place) = self.live.remove(&comm) else { return };
        self.latest_place = None;
        if let Some(group) = place.group {
            self.groups[group] = None;
        }
        let account = &mut self.list[place.account];
        if account.key.is_some_and(|key| key.one.is_some()) {
            account.name = name;
        }
    }

    pub fn live(&self) -> Vec<Comm> {
        self.live.keys().copied().collect()
    }
}
