//! One call of an exported collective, as the engine sees it.

use crate::export::{call, forward, request_place, unsupported};
use colltune_engine::hosted;
use colltune_host::library::Entry;
use colltune_host::{
    Abi, Arguments, Buffers, DenseCall, Host, Invocation, MOST_WORDS, MembershipCache, RecentCalls, Reduction, Size,
    lists_blocks, signature,
};
use colltune_tunefmt::Kind;

/// The forms of a collective, each by the number of arguments that it adds.
pub const BLOCKING: usize = 0;
pub const NONBLOCKING: usize = 1;
pub const PERSISTENT: usize = 2;

/// The kind and the form are constants, so that each export reads its arguments straight from their places.
#[derive(Clone, Copy)]
pub struct ExportedCall<'a, const KIND: usize, const FORM: usize> {
    host: &'a Host,
    entry: &'a Entry,
    words: &'a [usize],
    is_wide: bool,
}

impl<'a, const KIND: usize, const FORM: usize> ExportedCall<'a, KIND, FORM> {
    const KIND: Kind = Kind::ALL[KIND];
    const WORDS: usize = signature(Self::KIND).len() + FORM;

    /// # Safety
    /// The words are the arguments of a call of the entry's function, which is of this kind and form. It goes only to the
    /// engine, which lets go of the call's memory as [`Invocation::load`] says.
    #[inline(always)]
    pub unsafe fn new(host: &'a Host, entry: &'a Entry, words: &'a [usize], is_wide: bool) -> Self {
        Self { host, entry, words: &words[..Self::WORDS], is_wide }
    }

    #[inline(always)]
    pub fn arguments(&self) -> Arguments {
        // SAFETY: the maker's promise.
        unsafe { Arguments::new(self.host, Self::KIND, self.is_wide, &self.words[..Self::WORDS]) }
    }
}

/// The host's own call. It is a large-count one if `is_wide`, and then the host may have only the plain form.
#[inline(always)]
pub unsafe fn native(entry: &Entry, kind: Kind, is_wide: bool, words: &[usize]) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        if is_wide && entry.host().is_none() {
            narrowed(entry, kind, words).unwrap_or_else(unsupported)
        } else {
            forward(entry, words)
        }
    }
}

fn padded(words: &[usize]) -> [usize; MOST_WORDS] {
    std::array::from_fn(|index| words.get(index).copied().unwrap_or(0))
}

#[cold]
unsafe fn narrowed(entry: &Entry, kind: Kind, words: &[usize]) -> Option<i32> {
    let (host, function) = (Host::find()?, entry.plain_form()?);
    // SAFETY: the caller's promise, and the narrowed arrays live as long as the call does.
    unsafe {
        let narrowed = Arguments::new(host, kind, true, words).narrow(host, padded(words))?;
        let code = call(function, &narrowed.words[..words.len()]);
        if code == 0 && words.len() > signature(kind).len() && !narrowed.arrays.is_empty() {
            hosted::keep_arrays(request_place(host, words).get(0), narrowed.arrays);
        }
        Some(code)
    }
}

impl<const KIND: usize, const FORM: usize> Invocation for ExportedCall<'_, KIND, FORM> {
    #[inline(always)]
    fn kind(&self) -> Kind {
        Self::KIND
    }

    #[inline(always)]
    fn root(&self) -> u32 {
        self.arguments().root()
    }

    #[inline]
    fn size(&self, known: &MembershipCache) -> Option<Size> {
        self.arguments().size(self.host, known)
    }

    #[inline]
    fn volume(&self, known: &MembershipCache) -> u64 {
        self.arguments().volume(self.host, known)
    }

    fn reduction(&self) -> Option<Reduction> {
        self.arguments().reduction(self.host)
    }

    #[inline]
    fn has_user_operation(&self) -> Option<bool> {
        self.arguments().has_user_operation(self.host)
    }

    fn load(&self, known: &MembershipCache, size: u64, buffers: &mut Buffers) -> bool {
        load::<KIND>(self.host, self.words, self.is_wide, known, size, buffers)
    }

    #[inline(always)]
    fn dense<'a>(&'a self, known: &MembershipCache, recent: &'a mut RecentCalls) -> Option<&'a DenseCall<'a>> {
        if const { FORM == PERSISTENT } { None } else { self.arguments().dense(self.host, known, recent) }
    }

    #[inline(always)]
    fn has_gpu_memory(&self, known: &MembershipCache) -> bool {
        self.arguments().has_gpu_memory(self.host, known)
    }

    fn give_complete_request(&self) -> bool {
        // Open MPI's Fortran bindings write into the request of a call with arrays, and a complete one is too short for that.
        let can_give = FORM == NONBLOCKING && !(lists_blocks(Self::KIND) && self.host.abi == Abi::OpenMpi);
        if can_give {
            // SAFETY: the maker's promise.
            let place = unsafe { request_place(self.host, &self.words[..Self::WORDS]) };
            place.set(0, self.host.complete_request(self.arguments().comm()));
        }
        can_give
    }

    #[inline(always)]
    fn native(&self) -> i32 {
        // SAFETY: the maker's promise.
        unsafe { native(self.entry, Self::KIND, self.is_wide, &self.words[..Self::WORDS]) }
    }

    #[cold]
    fn report_truncation(&self) -> i32 {
        self.host.report_truncation(self.arguments().comm())
    }
}

/// One copy serves all of a kind's forms.
#[inline(never)]
fn load<const KIND: usize>(
    host: &Host,
    words: &[usize],
    is_wide: bool,
    known: &MembershipCache,
    size: u64,
    buffers: &mut Buffers,
) -> bool {
    let kind = const { Kind::ALL[KIND] };
    // SAFETY: the words are an `ExportedCall`'s.
    let arguments = unsafe { Arguments::new(host, kind, is_wide, words) };
    arguments.load(host, known, size, buffers).is_some()
}
