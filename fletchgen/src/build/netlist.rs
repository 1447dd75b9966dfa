//! The cell types and the logic depth of a Yosys JSON netlist.

use std::collections::HashMap;

use fletchgen_runtime::Diagnostic;
use serde::Deserialize;
use serde_json::Value;

/// Returns the number of logic levels that a path adds through `input_port` of a cell of
/// `cell_type`, or `None` if timing paths end at that port.
type CountLevels = fn(cell_type: &str, input_port: &str) -> Option<u32>;

/// A flattened design.
#[derive(Deserialize)]
pub(super) struct Netlist {
    attributes: HashMap<String, Value>,
    cells: HashMap<String, Cell>,
}

#[derive(Deserialize)]
struct NetlistFile {
    /// The design, and the vendor's cell library.
    modules: HashMap<String, Netlist>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    cell_type: String,
    #[serde(default)]
    port_directions: HashMap<String, String>,
    /// The bits of each port: a number identifies a net, and a string is a constant.
    connections: HashMap<String, Vec<Value>>,
}

impl Cell {
    /// Returns the port name and the net of each bit of the ports that have `direction`.
    fn list_nets<'a>(&'a self, direction: &'a str) -> impl Iterator<Item = (&'a str, u64)> {
        let ports = self.connections.iter().filter(move |(port, _)| {
            self.port_directions.get(*port).map(String::as_str) == Some(direction)
        });
        ports.flat_map(|(port, bits)| {
            bits.iter().filter_map(Value::as_u64).map(|net| (port.as_str(), net))
        })
    }
}

impl Netlist {
    pub fn parse(json: &str) -> Result<Self, Diagnostic> {
        let file: NetlistFile = serde_json::from_str(json)
            .map_err(|source| Diagnostic::new("invalid netlist").with_source(source))?;
        let top = file.modules.into_values().find(|module| module.attributes.contains_key("top"));
        top.ok_or_else(|| "the netlist has no top module".into())
    }

    /// Returns the type of each cell.
    pub fn cell_types(&self) -> impl Iterator<Item = &str> {
        self.cells.values().map(|cell| cell.cell_type.as_str())
    }

    /// Returns the maximum number of logic levels on any path.
    pub fn compute_depth(&self, count_levels: CountLevels) -> u32 {
        let drivers: HashMap<_, _> = (self.cells.values())
            .flat_map(|cell| cell.list_nets("output").map(move |(_, net)| (net, cell)))
            .collect();
        let mut cache = HashMap::new();
        let depths =
            drivers.keys().map(|&net| compute_net_depth(net, count_levels, &drivers, &mut cache));
        depths.max().unwrap_or(0)
    }
}

fn compute_net_depth(
    net: u64,
    count_levels: CountLevels,
    drivers: &HashMap<u64, &Cell>,
    cache: &mut HashMap<u64, u32>,
) -> u32 {
    let Some(cell) = drivers.get(&net) else { return 0 };
    if let Some(&depth) = cache.get(&net) {
        return depth;
    }
    // Terminates the recursion if an output of a carry cell drives a later input of the same cell.
    cache.insert(net, 0);
    let input_depths = cell.list_nets("input").filter_map(|(port, input_net)| {
        let level_count = count_levels(&cell.cell_type, port)?;
        Some(level_count + compute_net_depth(input_net, count_levels, drivers, cache))
    });
    let depth = input_depths.max().unwrap_or(0);
    cache.insert(net, depth);
    depth
}
