//! Sizes, times and counts as people read and type them.

const BINARY_UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/// `512 B`, `4 KiB`, `1.50 MiB`.
pub fn bytes(bytes: u64) -> String {
    let power = bytes.max(1).ilog2() / 10;
    let (unit, name) = (1u64 << (10 * power), BINARY_UNITS[power as usize]);
    if bytes.is_multiple_of(unit) {
        format!("{} {name}", bytes / unit)
    } else {
        format!("{} {name}", three_digits(bytes as f64 / unit as f64))
    }
}

/// `180 ns`, `2.41 us`, `1.20 s`.
pub fn nanoseconds(ns: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    let (unit, name) = units.into_iter().find(|(unit, _)| ns.abs() >= unit * 0.9995).unwrap_or((1.0, "ns"));
    format!("{} {name}", three_digits(ns / unit))
}

/// `2.41x`.
pub fn ratio(ratio: f64) -> String {
    format!("{}x", three_digits(ratio))
}

/// `97%`, and never a certainty.
pub fn confidence(confidence: f64) -> String {
    if confidence > 0.99 { ">99%".into() } else { format!("{:.0}%", 100.0 * confidence) }
}

/// `97%`, with nothing rounded to none or to all.
pub fn share(share: f64) -> String {
    match share {
        0.0 | 1.0 => format!("{:.0}%", 100.0 * share),
        ..0.01 => "<1%".into(),
        _ => confidence(share),
    }
}

/// `2.10x to 2.75x`.
pub fn ratio_range(low: f64, high: f64) -> String {
    format!("{} to {}", ratio(low), ratio(high))
}

/// The fair average of ratios.
pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = ratios.into_iter().fold((0.0, 0), |(sum, count), ratio| (sum + ratio.ln(), count + 1));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}

/// `1 rank`, `2 ranks`.
pub fn count(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

fn three_digits(value: f64) -> String {
    let decimals = [99.95, 9.995].into_iter().filter(|&limit| value.abs() < limit).count();
    format!("{value:.decimals$}")
}

/// Reads `4096`, `4k`, `4 KiB` or `1.5M`. Every unit is a power of 1024.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_lowercase();
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
    let scale = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix).map(|power| 1u64 << (10 * power));
    let bytes = scale.and_then(|scale| match number.parse::<u64>() {
        Ok(whole) => whole.checked_mul(scale),
        Err(_) => number.parse::<f64>().ok().map(|n| n * scale as f64).filter(|&n| n < 1e19).map(|n| n as u64),
    });
    bytes.ok_or_else(|| format!("{text:?} is no size: write it like 4096, 4K or 1.5MiB"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_times_keep_three_digits() {
        assert_eq!([0, 4096, 1536, u64::MAX].map(bytes), ["0 B", "4 KiB", "1.50 KiB", "16.0 EiB"]);
        assert_eq!([180.0, 999.9, 24_100.0].map(nanoseconds), ["180 ns", "1.00 us", "24.1 us"]);
    }

    #[test]
    fn sizes_are_read_with_any_spelling_of_the_unit() {
        for text in ["1536", "1536B", "1.5k", " 1.5 KiB", "1.5KB"] {
            assert_eq!(parse_bytes(text), Ok(1536));
        }
        for text in ["", "-1", "4x", "k", "99999999999T"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }
}
