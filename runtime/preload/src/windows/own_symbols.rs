//! What this library exports.

use colltune_platform::loader::SharedLibrary;

pub fn find(name: &str) -> Option<usize> {
    SharedLibrary::containing(find as *const () as usize)?.symbol(name)
}
