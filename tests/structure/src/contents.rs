//! What the items of one module define, import and mention.

use std::collections::BTreeSet;

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, Item, UseTree};

/// The segments of a path, such as `["crate", "cell", "Cell"]`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Contents {
    /// The names of the module's own items, without its submodules.
    pub defined: BTreeSet<String>,
    pub types: Vec<TypeDefinition>,
    /// Each name that a `use` brings in, with the path that it stands for.
    pub imports: Vec<(String, Segments)>,
    /// The paths before `::*`.
    pub globs: Vec<Segments>,
    /// The paths in the code, outside `use`.
    pub mentions: BTreeSet<Segments>,
}

pub struct TypeDefinition {
    pub name: String,
    /// The `cfg` conditions of the definition and of the modules around it.
    pub conditions: Vec<String>,
}

impl Contents {
    /// Takes in one item of a module that is compiled under `conditions`.
    pub fn add(&mut self, item: &Item, conditions: &[String]) {
        Collector { contents: self, conditions: conditions.to_vec(), depth: 0 }.visit_item(item);
    }
}

/// The text inside each `#[cfg(...)]`, without blanks.
pub fn conditions_of(attributes: &[Attribute]) -> Vec<String> {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("cfg")).map(|list| list.tokens.to_string().replace(' ', "")).collect()
}

pub fn is_for_tests(attributes: &[Attribute]) -> bool {
    conditions_of(attributes).iter().any(|condition| condition == "test" || condition.starts_with("all(test,"))
}

/// An item's attributes, and the name that it defines.
fn heading(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Union(item) => (&item.attrs, Some(&item.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::ForeignMod(item) => (&item.attrs, None),
        Item::Impl(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

struct Collector<'a> {
    contents: &'a mut Contents,
    conditions: Vec<String>,
    /// How many items enclose the present place.
    depth: usize,
}

impl Collector<'_> {
    fn define_type(&mut self, name: &Ident) {
        self.contents.types.push(TypeDefinition { name: name.to_string(), conditions: self.conditions.clone() });
    }

    fn import(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, rename) = match tree {
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
            UseTree::Glob(_) => return self.contents.globs.push(path),
            UseTree::Path(branch) => {
                path.push(branch.ident.to_string());
                return self.import(path, &branch.tree);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(path.clone(), tree);
                }
                return;
            }
        };
        if last != "self" || path.is_empty() {
            path.push(last.to_string());
        }
        let name = rename.unwrap_or_else(|| path[path.len() - 1].clone());
        self.contents.imports.push((name, path));
    }

    /// Picks paths and type definitions out of a macro's tokens, which have no grammar to parse them by.
    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            match (first, after.first()) {
                (TokenTree::Group(group), _) => self.scan(group.stream()),
                (TokenTree::Ident(word), Some(TokenTree::Ident(name)))
                    if word == "struct" || word == "enum" || word == "trait" =>
                {
                    self.define_type(name);
                    self.contents.defined.insert(name.to_string());
                }
                (TokenTree::Ident(start), _) => {
                    let mut path = vec![start.to_string()];
                    while let [TokenTree::Punct(colon), TokenTree::Punct(_), TokenTree::Ident(next), after @ ..] = rest
                        && colon.as_char() == ':'
                        && colon.spacing() == Spacing::Joint
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    self.contents.mentions.insert(path);
                }
                _ => {}
            }
        }
    }
}

impl Visit<'_> for Collector<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = heading(item);
        if is_for_tests(attributes) {
            return;
        }
        let outer_conditions = self.conditions.len();
        self.conditions.extend(conditions_of(attributes));
        if let Some(name) = name {
            if self.depth == 0 {
                self.contents.defined.insert(name.to_string());
            }
            if matches!(item, Item::Struct(_) | Item::Enum(_) | Item::Union(_) | Item::Trait(_) | Item::Type(_)) {
                self.define_type(name);
            }
        }
        self.depth += 1;
        visit::visit_item(self, item);
        self.depth -= 1;
        self.conditions.truncate(outer_conditions);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if !is_for_tests(&function.attrs) {
            visit::visit_impl_item_fn(self, function);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.import(Vec::new(), &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.contents.mentions.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }

    /// `pub(in path)` names a module, but takes nothing from it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
