//! JSON as the vendors' parsers take it: with comments, trailing commas and repeated keys, and in file order.

use super::diagnostics::{Diagnostic, Diagnostics, Severity, excerpt};
use crate::json_dump::not_json;
use jsonc_parser::{ParseOptions, ast, common::Ranged};
use std::collections::HashMap;

/// MPICH's own tree is 8 levels deep.
pub const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub struct Json {
    /// Where the value starts; for a member of an object, where its key does.
    pub line: usize,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Object(Vec<(String, Json)>),
    Array(Vec<Json>),
    Text(String),
    Number(String),
    Other,
}

impl Json {
    pub fn parse(text: &str, findings: &mut Diagnostics) -> Result<Self, Diagnostic> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            ..Default::default()
        };
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &options).map_err(|error| {
            Diagnostic::fatal(
                error.line_display(),
                not_json(text, error.line_display(), error.column_display(), &error.kind().to_string()),
            )
        })?;
        let root = parsed.value.ok_or_else(|| Diagnostic::fatal(1, "the file holds only comments"))?;
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Converter { line_ends, findings }.convert(root.start(), root, 0)
    }

    pub fn members(&self) -> Result<&[(String, Json)], Diagnostic> {
        match &self.value {
            Value::Object(members) => Ok(members),
            _ => Err(Diagnostic::fatal(self.line, "an object, `{...}`, is expected here")),
        }
    }

    pub fn items(&self) -> Result<&[Json], Diagnostic> {
        match &self.value {
            Value::Array(items) => Ok(items),
            _ => Err(Diagnostic::fatal(self.line, "a list, `[...]`, is expected here")),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        self.members().ok()?.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn require(&self, key: &str) -> Result<&Json, Diagnostic> {
        self.members()?;
        self.get(key).ok_or_else(|| Diagnostic::fatal(self.line, format!("the key `{key}` is missing")))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn whole_number(&self) -> Option<u64> {
        match &self.value {
            Value::Number(digits) => digits.parse().ok(),
            _ => None,
        }
    }
}

struct Converter<'a> {
    line_ends: Vec<usize>,
    findings: &'a mut Diagnostics,
}

impl Converter<'_> {
    fn convert(&mut self, offset: usize, value: ast::Value, depth: usize) -> Result<Json, Diagnostic> {
        let line = self.line_ends.partition_point(|&end| end < offset) + 1;
        if depth > MAX_DEPTH {
            return Err(Diagnostic::fatal(line, format!("nested more than {MAX_DEPTH} levels deep")));
        }
        let value = match value {
            ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
            ast::Value::NumberLit(number) => Value::Number(number.value.into()),
            ast::Value::Object(object) => Value::Object(self.members(object, depth + 1)?),
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(|item| self.convert(item.start(), item, depth + 1));
                Value::Array(items.collect::<Result<_, _>>()?)
            }
            _ => Value::Other,
        };
        Ok(Json { line, value })
    }

    fn members(&mut self, object: ast::Object, depth: usize) -> Result<Vec<(String, Json)>, Diagnostic> {
        let mut members: Vec<(String, Json)> = Vec::new();
        let mut places = HashMap::new();
        for property in object.properties {
            let value = self.convert(property.range.start, property.value, depth)?;
            let key = property.name.into_string();
            let place = *places.entry(key.clone()).or_insert(members.len());
            if let Some((_, earlier)) = members.get_mut(place) {
                let (key, first) = (excerpt(&key), earlier.line);
                let message =
                    format!("the key {key} is repeated: it keeps its place on line {first} and takes this value");
                self.findings.add(Severity::Warning, value.line, message);
                *earlier = value;
            } else {
                members.push((key, value));
            }
        }
        Ok(members)
    }
}
