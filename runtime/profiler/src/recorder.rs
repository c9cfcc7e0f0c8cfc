//! One rank's record.

use crate::{
    accounts::{Accounts, Posting},
    event::{Event, Function},
    job::ProfiledJob,
    phases::Phases,
    sites::Sites,
    transfers::RequestBytes,
};
use colltune_host::{Host, Request, RequestArray, profiling::Volume};
use colltune_platform::off_core_ns;
use colltune_tunefmt::{
    Collective, Kind, SizeClass,
    profile::{Family, Tally},
};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;

/// The messages of one call, or of each start of a persistent request.
#[derive(Clone, Copy)]
struct Messages {
    /// A rank of the world.
    sent_to: Option<u32>,
    bytes: u64,
    posts_receive: bool,
}

/// Open requests of tunable collectives, with their accounts. The newest spares the map, since most are waited for next.
#[derive(Default)]
struct OpenCollectives {
    newest: Option<(Request, usize)>,
    older: FxHashMap<Request, usize>,
}

impl OpenCollectives {
    #[inline(always)]
    fn insert(&mut self, request: Request, account: usize) {
        if let Some((older, its_account)) = self.newest.replace((request, account)).filter(|old| old.0 != request) {
            self.older.insert(older, its_account);
        }
    }

    /// Forgets a request that `has_ended`.
    #[inline(always)]
    fn account_of(&mut self, request: Request, has_ended: bool) -> Option<usize> {
        match self.newest {
            Some((newest, account)) if newest == request => {
                if has_ended {
                    self.newest = None;
                }
                Some(account)
            }
            _ if self.older.is_empty() => None,
            _ if has_ended => self.older.remove(&request),
            _ => self.older.get(&request).copied(),
        }
    }
}

pub struct Recorder {
    pub functions: Vec<&'static Function>,
    pub phases: Phases,
    pub accounts: Accounts,
    pub sites: Sites,
    /// By world rank, the messages and bytes sent there.
    pub sent: FxHashMap<u32, [u64; 2]>,
    /// The calls that [`ProfiledJob::is_short_lived`] has named.
    pub short_lived: Tally,
    job: &'static dyn ProfiledJob,
    /// By the function's place.
    kinds: Vec<Option<Kind>>,
    request_bytes: RequestBytes,
    pub off_core_at_start_ns: u64,
    null_request: Request,
    collectives: OpenCollectives,
    persistent: FxHashMap<Request, Messages>,
}

impl Recorder {
    pub fn new(host: &Host, job: &'static dyn ProfiledJob, now_ns: u64) -> Self {
        Self {
            functions: Vec::new(),
            phases: Phases::new(now_ns),
            accounts: Accounts::new(),
            sites: Sites::default(),
            sent: FxHashMap::default(),
            short_lived: Tally::default(),
            job,
            kinds: Vec::new(),
            request_bytes: RequestBytes::new(),
            off_core_at_start_ns: off_core_ns(),
            null_request: host.null_request(),
            collectives: OpenCollectives::default(),
            persistent: FxHashMap::default(),
        }
    }

    #[inline(always)]
    fn place_of(&mut self, function: &'static Function) -> u16 {
        function.place.load(Relaxed).checked_sub(1).unwrap_or_else(|| self.admit(function))
    }

    #[cold]
    fn admit(&mut self, function: &'static Function) -> u16 {
        self.functions.push(function);
        self.kinds.push(function.name.parse().ok().map(|collective: Collective| collective.kind));
        self.sites.admit_function();
        self.phases.functions.push(Default::default());
        function.place.store(self.functions.len() as u16, Relaxed);
        self.functions.len() as u16 - 1
    }

    #[inline(always)]
    fn tally(&mut self, function: &'static Function, span: [u64; 2], account: usize, volume: Volume, is_sampled: bool) {
        self.phases.pass(span);
        let (place, is_recording) = (self.place_of(function), self.phases.is_recording);
        let row = self.accounts.row(account, place, SizeClass::of(volume.size));
        if is_sampled {
            row.samples.offer(is_recording.then_some(span));
        }
        if is_recording {
            row.tally.add_call(volume.bytes, span[1] - span[0]);
            self.phases.add(place.into(), volume.bytes, span[1] - span[0]);
            self.sites.offer(place, span[1] - span[0]);
        }
    }

    #[inline]
    fn messages(&self, place: &Posting, event: &Event) -> Messages {
        let sent_to = event.sent_to.and_then(|rank| self.accounts.world_rank(place, rank));
        Messages { sent_to, bytes: event.volume.bytes, posts_receive: event.posts_receive && place.is_within_the_job() }
    }

    #[inline]
    fn count(&mut self, messages: Messages) {
        if let Some(rank) = messages.sent_to {
            let [count, bytes] = self.sent.entry(rank).or_default();
            (*count, *bytes) = (*count + 1, bytes.saturating_add(messages.bytes));
        }
        let traffic = self.phases.traffic();
        traffic.sends += u64::from(messages.sent_to.is_some());
        traffic.receives += u64::from(messages.posts_receive);
    }

    #[inline(always)]
    pub fn note(&mut self, function: &'static Function, span: [u64; 2], place: &Posting, event: &Event) {
        self.tally(function, span, place.account, event.volume, event.is_tunable && event.request.is_none());
        if function.family == Family::PointToPoint {
            self.count(self.messages(place, event));
        } else if event.is_tunable {
            self.note_if_short_lived(function, span, event);
        }
        if let Some(request) = event.request {
            self.phases.traffic().starts += 1;
            if event.is_tunable {
                self.collectives.insert(request, place.account);
            } else {
                self.request_bytes.insert(request, event.volume.bytes);
            }
        }
    }

    #[inline(always)]
    fn note_if_short_lived(&mut self, function: &'static Function, span: [u64; 2], event: &Event) {
        let place = usize::from(self.place_of(function));
        let Some((comm, kind)) = event.comm.zip(self.kinds[place]) else { return };
        let bytes = if kind.has_size() { event.volume.size } else { 0 };
        let has_data = bytes > 0 || !kind.has_size();
        if self.job.is_short_lived(comm, kind, bytes) && has_data && self.phases.is_recording {
            self.short_lived.add_call(0, span[1] - span[0]);
        }
    }

    /// Takes a wait's or a test's requests as they were `before` the call and are `after` it.
    #[inline(always)]
    pub fn note_completion(
        &mut self,
        function: &'static Function,
        span: [u64; 2],
        before: &[Request],
        after: RequestArray<'_>,
    ) {
        let (mut account, mut completions, mut bytes) = (None, 0, 0u64);
        for (index, &request) in before.iter().enumerate() {
            if request != self.null_request {
                let has_ended = after.get(index) == self.null_request;
                completions += u64::from(has_ended);
                account = account.or(self.collectives.account_of(request, has_ended));
                // A persistent request keeps its handle, so a wait is taken to have ended it.
                if has_ended || function.name.starts_with("Wait") && self.persistent.contains_key(&request) {
                    bytes = bytes.saturating_add(self.request_bytes.take(request));
                }
            }
        }
        self.tally(
            function,
            span,
            account.unwrap_or(Posting::UNATTACHED.account),
            Volume { size: bytes, bytes: 0 },
            false,
        );
        self.phases.traffic().completions += completions;
    }

    pub fn note_persistent(&mut self, place: &Posting, event: &Event) {
        let Some(request) = event.request else { return };
        self.persistent.insert(request, self.messages(place, event));
        if event.is_tunable {
            self.collectives.insert(request, place.account);
        }
    }

    pub fn note_start(&mut self, function: &'static Function, span: [u64; 2], started: impl Iterator<Item = Request>) {
        let mut bytes = 0;
        for request in started {
            if let Some(&messages) = self.persistent.get(&request) {
                self.count(messages);
                self.request_bytes.insert(request, messages.bytes);
                bytes += messages.bytes;
            }
        }
        self.tally(function, span, Posting::UNATTACHED.account, bytes.into(), false);
    }

    pub fn note_freed(&mut self, request: Request) {
        self.collectives.account_of(request, true);
        self.phases.traffic().completions += u64::from(self.persistent.remove(&request).is_none());
    }
}
