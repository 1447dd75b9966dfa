//! Plots an experiment. Only measured series have solid lines and filled markers.

use indicatif::HumanCount;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::results::{Experiment, Series, TimingMethod};

const IMAGE_SIZE: (u32, u32) = (1000, 500);
const LEGEND_WIDTH: u32 = 290;
const FONT: &str = "sans-serif";
/// The Okabe-Ito palette, which is distinguishable with colour vision deficiency.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
];

type SvgArea<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type DrawingResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub fn render_svg(experiment: &Experiment) -> String {
    let mut svg = String::new();
    draw_experiment(SVGBackend::with_string(&mut svg, IMAGE_SIZE).into_drawing_area(), experiment)
        .expect("writing to a string cannot fail");
    svg
}

fn draw_experiment(root_area: SvgArea, experiment: &Experiment) -> DrawingResult {
    root_area.fill(&WHITE)?;
    let (chart_area, legend_area) = root_area.split_horizontally(IMAGE_SIZE.0 - LEGEND_WIDTH);
    let settings = Vec::from_iter(experiment.collect_settings());
    // On an axis that is not logarithmic, the settings are evenly spaced.
    let to_position = |setting: usize| match experiment.is_logarithmic {
        true => (setting as f64 / settings[0] as f64).log2(),
        false => settings.partition_point(|&candidate| candidate < setting) as f64,
    };
    let format_tick = |&position: &f64| {
        let setting =
            settings.iter().find(|&&setting| (to_position(setting) - position).abs() < 1e-6);
        setting.map_or(String::new(), |&setting| HumanCount(setting as u64).to_string())
    };
    let to_coordinates = |series: &Series| {
        let coordinates = (series.points.iter())
            .map(|point| (to_position(point.setting), experiment.metric.compute_value(point)));
        Vec::from_iter(coordinates.filter(|&(_, value)| value.is_normal()))
    };
    let list_exponents =
        || experiment.series.iter().flat_map(to_coordinates).map(|(_, value)| value.log10());
    let min_exponent = list_exponents().reduce(f64::min).unwrap_or(0.0).floor() - 0.05;
    let max_exponent = list_exponents().reduce(f64::max).unwrap_or(0.0).floor() + 1.05;
    let max_position = settings.last().map_or(0.0, |&setting| to_position(setting));

    let mut chart = ChartBuilder::on(&chart_area)
        .caption(experiment.title, (FONT, 26))
        .margin(15)
        .x_label_area_size(50)
        .y_label_area_size(70)
        .build_cartesian_2d(
            -0.3..max_position + 0.3,
            (10_f64.powf(min_exponent)..10_f64.powf(max_exponent)).log_scale(),
        )?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .x_labels(8)
        .x_label_formatter(&format_tick)
        .y_label_formatter(&|value| format!("{}", *value as f32))
        .x_desc(experiment.parameter_label)
        .y_desc(experiment.metric.to_string())
        .label_style((FONT, 17))
        .draw()?;

    for ((series, &color), index) in experiment.series.iter().zip(PALETTE.iter().cycle()).zip(0..) {
        let pixels =
            Vec::from_iter(to_coordinates(series).iter().map(|point| chart.backend_coord(point)));
        draw_line(&root_area, series.timing_method, color, &pixels)?;
        let legend_y = 70 + 26 * index;
        draw_line(&legend_area, series.timing_method, color, &[(5, legend_y), (50, legend_y)])?;
        legend_area.draw(&Text::new(series.format_label(), (62, legend_y - 6), (FONT, 17)))?;
    }
    root_area.present()
}

fn draw_line(
    area: &SvgArea,
    timing_method: TimingMethod,
    color: RGBColor,
    points: &[(i32, i32)],
) -> DrawingResult {
    let (style, path) = (color.stroke_width(2), points.to_vec());
    match timing_method {
        TimingMethod::Measured => area.draw(&PathElement::new(path, style))?,
        TimingMethod::Simulated => area.draw(&DashedPathElement::new(path, 2, 4, style))?,
        TimingMethod::Modelled => area.draw(&DashedPathElement::new(path, 8, 6, style))?,
    }
    let fill_color = if timing_method == TimingMethod::Measured { color } else { WHITE };
    points.iter().try_for_each(|&point| {
        area.draw(&Circle::new(point, 4, fill_color.filled()))?;
        area.draw(&Circle::new(point, 4, style))
    })
}
