use super::text::printable;

/// CSV in which no field is taken for a formula by a spreadsheet.
pub struct Csv(csv::Writer<Vec<u8>>);

impl Csv {
    pub fn new(header: &[&str]) -> anyhow::Result<Self> {
        let mut csv = Self(csv::Writer::from_writer(Vec::new()));
        csv.row(header)?;
        Ok(csv)
    }

    pub fn row(&mut self, fields: impl IntoIterator<Item = impl AsRef<str>>) -> anyhow::Result<()> {
        Ok(self.0.write_record(fields.into_iter().map(|field| inert(field.as_ref())))?)
    }

    pub fn finish(self) -> anyhow::Result<Vec<u8>> {
        Ok(self.0.into_inner()?)
    }
}

fn inert(field: &str) -> String {
    let formula = field.trim_start().starts_with(['=', '+', '-', '@']) && field.parse::<f64>().is_err();
    format!("{}{}", if formula { "'" } else { "" }, printable(field))
}

#[cfg(test)]
mod tests {
    #[test]
    fn formulas_become_text_and_negative_numbers_stay_numbers() {
        let mut csv = super::Csv::new(&["a", "b", "c"]).unwrap();
        csv.row(["=1+1", "-2.5", "x,y"]).unwrap();
        assert_eq!(csv.finish().unwrap(), b"a,b,c\n'=1+1,-2.5,\"x,y\"\n");
    }
}
