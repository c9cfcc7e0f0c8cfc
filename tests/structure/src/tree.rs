//! Reads a crate's files by following its `mod` declarations.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Item, ItemMod, Lit, Meta, Token};

use crate::contents::{Contents, Segments, conditions_of, is_for_tests};

/// The modules of one crate.
pub struct SourceTree {
    /// By their paths from the crate's root, whose own path is empty.
    pub(crate) modules: BTreeMap<Segments, Module>,
}

pub struct Module {
    /// That of its first version.
    pub file: PathBuf,
    pub contents: Contents,
}

/// Where a list of items stands.
struct Surroundings {
    module: Segments,
    file: PathBuf,
    /// Holds the files of the submodules.
    folder: PathBuf,
    conditions: Vec<String>,
}

impl SourceTree {
    /// Reads the crate whose root is the file `root`. An error names the file that could not be read or parsed.
    pub fn read(root: &Path) -> Result<Self, String> {
        let mut tree = Self { modules: BTreeMap::new() };
        let folder = root.with_file_name("");
        tree.add_file(&Surroundings { module: Vec::new(), file: root.to_owned(), folder, conditions: Vec::new() })?;
        Ok(tree)
    }

    fn add_file(&mut self, here: &Surroundings) -> Result<(), String> {
        let name = here.file.display();
        let text = fs::read_to_string(&here.file).map_err(|error| format!("{name}: {error}"))?;
        let file = syn::parse_file(&text).map_err(|error| format!("{name}: {error}"))?;
        self.add_items(here, &file.items)
    }

    fn add_items(&mut self, here: &Surroundings, items: &[Item]) -> Result<(), String> {
        // A module may have a version for each platform. These are taken together.
        let empty = Module { file: here.file.clone(), contents: Contents::default() };
        let module = self.modules.entry(here.module.clone()).or_insert(empty);
        let mut submodules = Vec::new();
        for item in items {
            match item {
                Item::Mod(submodule) if is_for_tests(&submodule.attrs) => {}
                Item::Mod(submodule) => submodules.push(submodule),
                _ => module.contents.add(item, &here.conditions),
            }
        }
        for submodule in submodules {
            for version in here.versions_of(submodule) {
                match &submodule.content {
                    Some((_, items)) => self.add_items(&version, items)?,
                    None => self.add_file(&version)?,
                }
            }
        }
        Ok(())
    }
}

impl Surroundings {
    /// Where a submodule's items are: in one place, or in one for each platform.
    fn versions_of(&self, submodule: &ItemMod) -> Vec<Self> {
        let name = submodule.ident.to_string();
        let folder = self.folder.join(&name);
        let module = [&self.module[..], &[name]].concat();
        let conditions = [self.conditions.clone(), conditions_of(&submodule.attrs)].concat();
        if submodule.content.is_some() {
            return vec![Self { module, file: self.file.clone(), folder, conditions }];
        }
        let mut versions = Vec::new();
        for path in submodule.attrs.iter().filter_map(|attribute| path_in(&attribute.meta)) {
            let file = self.file.with_file_name(&path);
            // Only one of several paths is compiled, so each counts as a condition.
            let conditions = [&conditions[..], &[path]].concat();
            versions.push(Self { module: module.clone(), folder: file.with_file_name(""), file, conditions });
        }
        if versions.is_empty() {
            let file = if folder.join("mod.rs").exists() { folder.join("mod.rs") } else { folder.with_extension("rs") };
            versions.push(Self { module, file, folder, conditions });
        }
        versions
    }
}

/// The file that `path = "..."` names, alone or inside a `cfg_attr`.
fn path_in(attribute: &Meta) -> Option<String> {
    match attribute {
        Meta::NameValue(pair) if pair.path.is_ident("path") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
            _ => None,
        },
        Meta::List(list) if list.path.is_ident("cfg_attr") => {
            list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?.iter().find_map(path_in)
        }
        _ => None,
    }
}
