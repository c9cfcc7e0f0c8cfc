//! Puts names and lines to the addresses in a profile.

use addr2line::Loader;
use colltune_tunefmt::profile::{CallSite, StackFrame, build_stamp};
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use std::{collections::BTreeMap, fs::File, path::Path};

/// Where distributions install the debugging information that they strip.
const DEBUG_FILES: &str = "/usr/lib/debug/.build-id";

/// Leaves out a file that is missing or was rebuilt since the run, whose symbols would mislead.
pub fn name_sites(sites: &mut [CallSite]) {
    let mut by_object = BTreeMap::<_, Vec<&mut StackFrame>>::new();
    for frame in sites.iter_mut().flat_map(|site| &mut site.frames).filter(|frame| frame.routine.is_none()) {
        by_object.entry((frame.object.clone(), frame.stamp)).or_default().push(frame);
    }
    for ((object, stamp), frames) in by_object {
        let path = Path::new(&object);
        if path.is_file() && build_stamp(path) == Some(stamp) {
            name_frames(path, frames);
        }
    }
}

fn name_frames(path: &Path, frames: Vec<&mut StackFrame>) -> Option<()> {
    let contents = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&contents).ok()?;
    let apart = file.build_id().ok().flatten().and_then(<[u8]>::split_first).map(|(first, rest)| {
        format!("{DEBUG_FILES}/{first:02x}/{}.debug", rest.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    });
    let debugging = apart.and_then(|apart| Loader::new(apart).ok()).or_else(|| Loader::new(path).ok());
    let routines =
        Vec::from_iter(file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.kind() == SymbolKind::Text));
    for frame in frames {
        // The call is the instruction before the one that it returns to.
        let call = frame.address.saturating_sub(1);
        if let Some(innermost) = debugging.as_ref().and_then(|loader| loader.find_frames(call).ok()?.next().ok()?) {
            frame.routine = innermost.function.and_then(|name| Some(name.demangle().ok()?.into()));
            frame.source = innermost.location.and_then(|place| Some((place.file?.into(), place.line?)));
        }
        // In a stripped file the nearest symbol may be another routine's, so it must span the call.
        let symbol = routines
            .iter()
            .find(|symbol| call.checked_sub(symbol.address()).is_some_and(|within| within < symbol.size()));
        let by_symbol = || Some(addr2line::demangle_auto(symbol?.name().ok()?.into(), None).into());
        frame.routine = frame.routine.take().or_else(by_symbol);
    }
    Some(())
}
