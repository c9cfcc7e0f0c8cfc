//! Shows on small crates that the check finds what it should, and nothing else.

use std::fs;

use colltune_structure::{SourceTree, circles, namesakes};

fn read(files: &[(&str, &str)]) -> Result<SourceTree, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    SourceTree::read(&folder.path().join("lib.rs"))
}

/// Each circle of a crate of one file, as its modules with blanks between them.
fn circles_in(text: &str) -> Vec<String> {
    let found = circles(&read(&[("lib.rs", text)]).unwrap());
    found.iter().map(|circle| circle.modules.join(" ").replace("crate::", "")).collect()
}

fn namesakes_in(crates: &[&str]) -> Vec<String> {
    let trees: Vec<SourceTree> = crates.iter().map(|text| read(&[("lib.rs", text)]).unwrap()).collect();
    namesakes(&trees).into_iter().map(|found| found.name).collect()
}

#[test]
fn every_way_of_naming_an_item_closes_a_circle() {
    let with = |code: &str| {
        circles_in(&format!(
            "pub use a::A; pub use a::A as Other; use a as alias; pub use a::*;
             mod a {{ use crate::b::B; pub struct A; pub fn f() {{}} }}
             mod b {{ pub struct B; {code} }}"
        ))
    };
    assert!(with("use std::fmt; use crate::b::B as Own; fn g(a: u8) -> u8 { a }").is_empty());
    for code in [
        "use crate::a::A;",
        "use super::a;",
        "use crate::{a::{self as first}};",
        "use crate::a::*;",
        "use crate::A;",
        "use crate::Other;",
        "use crate::alias::A;",
        "use crate::f;",
        "pub use crate::a::A;",
        "use super::*; fn g(_: A) {}",
        "use crate as root; fn g(_: root::A) {}",
        "fn g() { use crate::a::f; }",
        "fn g() -> Vec<crate::a::A> { vec![] }",
        "impl super::A {}",
        "fn g() { assert!(matches!(0, crate::a::A)); }",
        "macro_rules! m { () => { $crate::a::f() } }",
        "mod deep { mod deeper { use super::super::super::A; } }",
        "#[cfg(not(test))] use crate::A;",
        "#[cfg(windows)] use crate::A;",
    ] {
        assert_eq!(with(code), ["a b"], "{code}");
    }
}

#[test]
fn a_long_circle_is_reported_once_and_a_diamond_is_none() {
    let start = "mod a { use crate::{b, c}; } mod b { use crate::d; } mod c { use crate::d; }";
    assert!(circles_in(&format!("{start} mod d {{}}")).is_empty());
    assert_eq!(circles_in("mod a { use crate::b; } mod b { use crate::c; } mod c { use crate::a; }"), ["a b c"]);
}

#[test]
fn a_circle_inside_a_module_is_found_through_its_re_exports() {
    let text = "pub use outer::B;
                mod outer { pub use {a::A, b::B};
                    mod a { use crate::B; pub struct A; }
                    mod b { use super::A; pub struct B; } }";
    assert_eq!(circles_in(text), ["outer::a outer::b"]);
}

#[test]
fn folders_form_a_circle_even_if_their_files_do_not() {
    let text = "mod a { pub mod low {} mod high { use crate::b::low; } }
                mod b { pub mod low {} mod high { use crate::a::low; } }";
    assert_eq!(circles_in(text), ["a b"]);
}

#[test]
fn a_parent_and_its_submodule_may_not_use_each_other() {
    let child = "mod child { use super::Shared; pub fn f() {} }";
    assert!(circles_in(&format!("struct Shared; {child} fn g(child: u8) -> u8 {{ child }}")).is_empty());
    assert_eq!(circles_in(&format!("struct Shared; {child} fn g() {{ child::f() }}")), ["crate child"]);
    assert_eq!(circles_in(&format!("mod a {{ struct Shared; {child} pub use child::f; }}")), ["a a::child"]);
    let passed_on = format!("mod low {{ pub struct Shared; }} use low::Shared; {child} fn g() {{ child::f() }}");
    assert!(circles_in(&passed_on).is_empty());
}

#[test]
fn tests_comments_strings_and_other_crates_close_no_circle() {
    let text = r#"mod a { use crate::b; }
                  mod b {
                      /// See [`crate::a`].
                      pub(in crate::a) const TEXT: &str = "crate::a::A"; // crate::a::A
                      use a::a;
                      #[cfg(test)] use crate::a::A;
                      #[cfg(all(test, unix))] mod tests { use crate::a::A; }
                      impl B { #[cfg(test)] fn f(_: crate::a::A) {} }
                  }"#;
    assert!(circles_in(text).is_empty());
}

#[test]
fn a_name_comes_only_from_the_glob_that_has_it() {
    let text = "pub use {a::*, low::*}; mod low { pub struct Low; } mod a { use crate::b; } mod b { use crate::Low; }";
    assert!(circles_in(text).is_empty());
}

#[test]
fn globs_that_import_each_other_are_followed_to_an_end() {
    let text = "pub use a::*; mod a { pub use super::*; fn f(_: Unknown) {} }";
    assert!(circles_in(text).is_empty());
}

#[test]
fn modules_are_found_in_their_files_and_the_evidence_names_them() {
    let tree = read(&[
        ("lib.rs", r#"mod a; mod b; #[path = "other/place.rs"] mod c;"#),
        ("a.rs", "mod inner;"),
        ("a/inner.rs", "use crate::b::B;"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "use crate::c::C;"),
        ("other/place.rs", "mod inner;"),
        ("other/inner.rs", "use crate::a::A;"),
    ]);
    let [circle] = &circles(&tree.unwrap())[..] else { panic!("one circle was planted") };
    assert_eq!(circle.modules, ["crate::a", "crate::b", "crate::c"]);
    assert!(circle.evidence[2].ends_with("inner.rs uses crate::a::A"), "{circle}");
}

#[test]
fn a_missing_or_broken_file_is_an_error_that_names_it() {
    assert!(read(&[("lib.rs", "mod gone;")]).is_err_and(|error| error.contains("gone.rs")));
    assert!(read(&[("lib.rs", "mod bad;"), ("bad.rs", "fn {")]).is_err_and(|error| error.contains("bad.rs")));
}

#[test]
fn every_kind_of_type_takes_its_name() {
    for code in [
        "struct Plan;",
        "enum Plan {}",
        "union Plan { a: u8 }",
        "trait Plan {}",
        "type Plan = u8;",
        "fn f() { struct Plan; }",
        "flags! { pub struct Plan: u8 {} }",
        "#[cfg(unix)] struct Plan;",
    ] {
        assert_eq!(namesakes_in(&["struct Plan;", code]), ["Plan"], "{code}");
        assert_eq!(namesakes_in(&[&format!("struct Plan; mod a {{ {code} }}")]), ["Plan"], "{code}");
    }
}

#[test]
fn associated_types_imports_and_tests_take_no_name() {
    let other = "use first::Plan; impl Trait for u8 { type Plan = u8; } #[cfg(test)] mod tests { struct Plan; }";
    assert!(namesakes_in(&["struct Plan;", other]).is_empty());
}

#[test]
fn a_type_may_have_a_version_for_each_platform() {
    let (unix, windows) = ("#[cfg(unix)] mod unix { struct Map; }", "#[cfg(windows)] mod windows { struct Map; }");
    assert!(namesakes_in(&[&format!("{unix} {windows}")]).is_empty());
    assert_eq!(namesakes_in(&[unix, windows]), ["Map"]);
    assert_eq!(namesakes_in(&[&format!("{unix} #[cfg(unix)] struct Map;")]), ["Map"]);
}

#[test]
fn the_file_of_every_platform_is_read() {
    let root = r#"#[cfg_attr(unix, path = "unix.rs")] #[cfg_attr(windows, path = "windows.rs")] mod os;
                  mod user { use crate::os::Map; }"#;
    let files = [("lib.rs", root), ("unix.rs", "struct Map;"), ("windows.rs", "struct Map(crate::user::User);")];
    let tree = read(&files).unwrap();
    assert_eq!(circles(&tree)[0].modules, ["crate::os", "crate::user"]);
    assert!(namesakes(&[tree]).is_empty());
}
