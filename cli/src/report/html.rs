//! A document as one page that loads nothing and runs no script.

use super::{
    chart::Chart,
    document::{Document, PagePart, PageTable},
};
use crate::{output::printable, plot::canvas};

const STYLE: &str = include_str!("page.css");

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn element(tag: &str, class: &str, text: &str) -> String {
    let class = if class.is_empty() { String::new() } else { format!(" class=\"{class}\"") };
    format!("<{tag}{class}>{}</{tag}>", escaped(text))
}

impl Document {
    pub fn to_html(&self) -> anyhow::Result<String> {
        canvas::load_font()?;
        let mut body = element("h1", "", &self.title);
        for block in &self.blocks {
            body.push('\n');
            body += &match block {
                PagePart::Heading(text) => element("h2", "", text),
                PagePart::Text(text) => element("p", "", text),
                PagePart::Verdict(text) => element("p", "verdict", text),
                PagePart::Finding(text) => element("p", "finding", text),
                PagePart::Command(line) => element("pre", "", line),
                PagePart::Table(rows) => table(rows),
                PagePart::Map(map) => map.to_svg(),
                PagePart::Charts(charts) => {
                    let figures: String = charts.iter().map(figure).collect::<Result<_, _>>()?;
                    format!("<div class=\"charts\">{figures}</div>")
                }
            };
        }
        let title = element("title", "", &self.title);
        Ok(format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             {title}\n<style>\n{STYLE}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
        ))
    }
}

fn table(table: &PageTable) -> String {
    let class = |title: &str| if title.starts_with('>') { "number" } else { "" };
    let mut html = String::from("<div class=\"table\"><table>\n<tr>");
    html.extend(table.titles.iter().map(|title| element("th", class(title), title.trim_start_matches('>'))));
    if table.rows.iter().any(|row| row.bar.is_some()) {
        html += "<th class=\"bar\"><i></i> transfer or unsplit <i class=\"waiting\"></i> waiting</th>";
    }
    html += "</tr>\n";
    for row in &table.rows {
        html += "<tr>";
        html.extend(row.fields.iter().zip(table.titles).map(|(field, title)| element("td", class(title), field)));
        if let Some((length, waiting)) = row.bar {
            let [rest, waiting] = [length - waiting, waiting].map(|part| (100.0 * part).clamp(0.0, 100.0).floor());
            html += &format!(
                "<td class=\"bar\"><i style=\"width:{rest}%\"></i><i class=\"waiting\" style=\"width:{waiting}%\"></i></td>"
            );
        }
        html += "</tr>\n";
    }
    html + "</table></div>" + &table.footer().map(|footer| element("p", "aside", &footer)).unwrap_or_default()
}

fn figure(chart: &Chart) -> anyhow::Result<String> {
    let key = |(index, line): (usize, &super::chart::ChartLine)| {
        let (red, green, blue) = plotters::style::Color::rgb(&canvas::nth_colour(index));
        format!("<span><i style=\"background:rgb({red},{green},{blue})\"></i> {}</span> ", escaped(&line.name))
    };
    let legend: String = chart.lines.iter().enumerate().map(key).collect();
    let caption = element("figcaption", "", chart.title);
    Ok(format!("<figure>{caption}{}<p class=\"aside\">{legend}</p></figure>\n", chart.to_svg()?))
}
