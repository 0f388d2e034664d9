use console::measure_text_width;

use super::scale::Scale;
use super::{Axis, Kind, Plot, Series};
use crate::Cell;
use crate::cell::number;
use crate::html::escape;

const WIDTH: f64 = 900.0;
const INK: &str = "#1c2430";
/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a7a7a", "#000000"];

pub(super) fn draw(plot: &Plot) -> String {
    let mut canvas = Canvas::default();
    let title = escape(&plot.title);
    canvas.0 += &format!(r#"<text y="17" font-size="16" font-weight="600">{title}</text>"#);
    let top = canvas.legend(plot);
    let bottom = if plot.is_xy() { canvas.xy(plot, top) } else { canvas.rows(plot, top) };
    let height = bottom + 46.0;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" aria-label=\"{title}\" \
         width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" fill=\"{INK}\" \
         font-family=\"'Liberation Sans', Arial, sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}</svg>\n",
        canvas.0
    )
}

#[derive(Default)]
struct Canvas(String);

impl Canvas {
    /// Returns where the chart may start.
    fn legend(&mut self, plot: &Plot) -> f64 {
        let (mut x, mut y) = (0.0, 38.0);
        for (index, series) in plot.series.iter().enumerate() {
            let label = series.label();
            let width = 30.0 + text_width(&label);
            if x > 0.0 && x + width > WIDTH {
                x = 0.0;
                y += 18.0;
            }
            match plot.kind {
                Kind::Bars | Kind::Stacked => self.bar([x + 1.0, x + 12.0], y, 11.0, index, &label),
                _ => self.marker([x + 6.0, y], index, &label),
            }
            self.text([x + 17.0, y], "start", &label);
            x += width;
        }
        y + 20.0
    }

    /// A row for each category. Returns where the chart ends.
    fn rows(&mut self, plot: &Plot, top: f64) -> f64 {
        let widest = plot.categories.iter().map(|name| text_width(name)).fold(0.0, f64::max);
        let left = (widest + 14.0).clamp(30.0, 0.55 * WIDTH);
        let right = WIDTH - 70.0;
        let scale = plot.value_scale([left, right]);
        let count = plot.series.len() as f64;
        let lane = match plot.kind {
            Kind::Bars => 14.0,
            Kind::Points => 5.0,
            _ => 0.0,
        };
        let pitch = f64::max(24.0, count * lane + 10.0);
        let bottom = top + pitch * plot.categories.len() as f64;
        self.x_axis(&scale, &plot.value, [left, right], [top, bottom]);
        for (row, category) in plot.categories.iter().enumerate() {
            let middle = top + pitch * (row as f64 + 0.5);
            self.text([left - 8.0, middle], "end", category);
            if plot.kind == Kind::Points {
                self.line([left, middle], [right, middle], "#f0f2f5");
            }
            let mut sum = 0.0;
            for (index, series) in plot.series.iter().enumerate() {
                let cell = series.at(row);
                let Some(value) = cell.value().filter(|v| scale.place(*v).is_some()) else {
                    continue;
                };
                let y = middle + lane * (index as f64 - (count - 1.0) / 2.0);
                let [start, end] = [sum, sum + value].map(|it| scale.place_or_start(it).min(right));
                let hint = hint(series, cell);
                match plot.kind {
                    Kind::Points => self.marker([end, y], index, &hint),
                    Kind::Bars => self.bar([start, end], y, 12.0, index, &hint),
                    _ => {
                        self.bar([start, end], y, 16.0, index, &hint);
                        sum += value;
                        continue;
                    }
                }
                let interval = cell.interval().map(|ends| ends.map(|v| scale.place_or_start(v)));
                if let Some([low, high]) = interval {
                    self.whisker([low, y], [high, y]);
                }
                if plot.kind == Kind::Bars {
                    let x = interval.map_or(end, |[_, high]| high).max(start);
                    self.text([x + 5.0, y], "start", &number(value, None));
                }
            }
            if sum != 0.0 {
                let end = scale.place_or_start(sum);
                self.text([end.min(right) + 5.0, middle], "start", &number(sum, None));
                if end > right + 0.5 {
                    self.cut([right - 14.0, middle]);
                }
            }
        }
        if let Some(x) =
            plot.limit.and_then(|limit| scale.place(limit)).filter(|x| *x <= right + 0.5)
        {
            let dashed = format!("stroke=\"{INK}\" stroke-width=\"1.5\" stroke-dasharray=\"5 3\"");
            self.0 += &format!("<path d=\"M{x:.1} {top:.1}V{bottom:.1}\" {dashed}/>\n");
            self.text([x, top - 7.0], "middle", "limit");
        }
        bottom
    }

    /// Two numeric axes. Returns where the chart ends.
    fn xy(&mut self, plot: &Plot, top: f64) -> f64 {
        let (left, right, bottom) = (96.0, WIDTH - 40.0, top + 340.0);
        let across = Scale::new(plot.cells().map(|(x, _)| *x), plot.position.log, [left, right]);
        let up = plot.value_scale([bottom, top]);
        for (y, label) in up.ticks() {
            self.line([left, y], [right, y], "#dde1e7");
            self.text([left - 8.0, y], "end", &label);
        }
        self.0 += r#"<g transform="rotate(-90)">"#;
        self.text([-f64::midpoint(top, bottom), 10.0], "middle", &caption(&plot.value));
        self.0 += "</g>\n";
        self.x_axis(&across, &plot.position, [left, right], [top, bottom]);
        for (index, series) in plot.series.iter().enumerate() {
            let place = |(x, y): &(f64, Cell)| Some([across.place(*x)?, up.place(y.value()?)?]);
            if plot.kind == Kind::Lines {
                self.path(series.points.iter().map(place), index);
            }
            // Markers would hide a line of many points.
            let marked = plot.kind == Kind::Scatter || series.points.len() <= 40;
            for point in &series.points {
                let Some([x, y]) = place(point) else { continue };
                if marked {
                    self.marker([x, y], index, &hint(series, &point.1));
                }
                if let Some([low, high]) = point.1.interval() {
                    self.whisker([x, up.place_or_start(low)], [x, up.place_or_start(high)]);
                }
            }
        }
        bottom
    }

    fn x_axis(&mut self, scale: &Scale, axis: &Axis, across: [f64; 2], [top, bottom]: [f64; 2]) {
        for (x, label) in scale.ticks() {
            self.line([x, top], [x, bottom], "#dde1e7");
            self.text([x, bottom + 13.0], "middle", &label);
        }
        let [left, right] = across;
        self.line([left, bottom], [right, bottom], INK);
        self.text([f64::midpoint(left, right), bottom + 33.0], "middle", &caption(axis));
    }

    fn text(&mut self, [x, y]: [f64; 2], anchor: &str, text: &str) {
        let (y, text) = (y + 4.0, escape(text));
        self.0 +=
            &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>\n");
    }

    fn line(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str) {
        self.0 += &format!("<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" stroke=\"{colour}\"/>\n");
    }

    /// The slanted gap in a bar that is longer than the axis.
    fn cut(&mut self, [x, y]: [f64; 2]) {
        self.0 += &format!("<path d=\"M{x:.1} {y:.1}m3 -9h4l-6 18h-4z\" fill=\"#fff\"/>\n");
    }

    fn whisker(&mut self, from: [f64; 2], to: [f64; 2]) {
        self.line(from, to, INK);
        let [dx, dy] = if from[1] == to[1] { [0.0, 3.0] } else { [3.0, 0.0] };
        for [x, y] in [from, to] {
            self.line([x - dx, y - dy], [x + dx, y + dy], INK);
        }
    }

    fn path(&mut self, points: impl Iterator<Item = Option<[f64; 2]>>, series: usize) {
        let (mut path, mut verb) = (String::new(), 'M');
        for point in points {
            path.extend(point.map(|[x, y]| format!("{verb}{x:.1} {y:.1}")));
            verb = if point.is_some() { 'L' } else { 'M' };
        }
        let colour = COLOURS[series % COLOURS.len()];
        self.0 +=
            &format!("<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n");
    }

    fn bar(&mut self, [start, end]: [f64; 2], y: f64, height: f64, series: usize, hint: &str) {
        let outline = format!("M{start:.1} {:.1}H{end:.1}v{height}H{start:.1}z", y - height / 2.0);
        self.shape(&outline, series, hint);
    }

    /// Each series has a shape as well as a colour, for print.
    fn marker(&mut self, [x, y]: [f64; 2], series: usize, hint: &str) {
        const SHAPES: [&str; 5] = [
            "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0z",
            "m-4 -4h8v8h-8z",
            "m0 -5.5l5.5 5.5l-5.5 5.5l-5.5 -5.5z",
            "m0 -5l5 9h-10z",
            "m0 5l5 -9h-10z",
        ];
        self.shape(&format!("M{x:.1} {y:.1}{}", SHAPES[series % SHAPES.len()]), series, hint);
    }

    fn shape(&mut self, outline: &str, series: usize, hint: &str) {
        let (colour, hint) = (COLOURS[series % COLOURS.len()], escape(hint));
        self.0 +=
            &format!("<path d=\"{outline}\" fill=\"{colour}\"><title>{hint}</title></path>\n");
    }
}

fn hint(series: &Series, cell: &Cell) -> String {
    format!("{}: {}", series.label(), cell.show(None))
}

fn caption(axis: &Axis) -> String {
    format!("{}{}", axis.label, if axis.log { ", logarithmic" } else { "" })
}

/// A generous guess, since the viewer chooses the font. DejaVu Sans, a wide one, fits.
fn text_width(text: &str) -> f64 {
    let extra = |character| match character {
        'm' | 'w' | 'M' | 'W' => 4.0,
        'A'..='Z' => 1.0,
        'f' | 'i' | 'j' | 'l' | 'r' | 't' | ' ' | '.' | ',' | ':' | '-' | '(' | ')' => -3.0,
        _ => 0.0,
    };
    7.6 * measure_text_width(text) as f64 + text.chars().map(extra).sum::<f64>()
}
