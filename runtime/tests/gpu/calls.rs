//! Tests user-supplied kernels and the program cache.

use std::fs;

use arrow_buffer::Buffer;
use fletchgen_runtime::Result;
use fletchgen_runtime::gpu::{Argument, Call, Gpu, Options};

use crate::GPU;

const ADD_SOURCE: &str = "
kernel void add_values(global const uint *input, uint value_count, global uint *output) {
  if (get_global_id(0) < value_count) output[get_global_id(0)] += input[get_global_id(0)];
}";

/// Runs 20 calls that each add an input to a zeroed output twice, and returns the outputs.
fn run_doubling_calls(
    gpu: &Gpu,
    get_arguments: impl Fn(u32) -> Vec<Argument>,
) -> Result<Vec<Vec<u32>>> {
    let (kernel, mut results) = (gpu.compile(ADD_SOURCE, "add_values")?, Vec::new());
    let calls = (0..20).map(|index| {
        let kernels = vec![kernel.clone(); 2];
        Ok((index, Call { kernels, work_item_count: 2, arguments: get_arguments(index) }))
    });
    let collect_outputs = |index, outputs: Vec<Buffer>| {
        assert_eq!(index as usize, results.len());
        results.push(outputs[0].typed_data().to_vec());
        Ok(())
    };
    // SAFETY: the kernel belongs to `gpu`, and accesses only `value_count` words of each buffer.
    // OpenCL rejects a fourth argument before the kernel runs.
    unsafe { gpu.run(calls, collect_outputs) }.map(|()| results)
}

fn create_arguments(call_index: u32) -> Vec<Argument> {
    let input = Buffer::from_vec(vec![call_index, 7]);
    vec![Argument::Input(input), Argument::Word(2), Argument::Output(8)]
}

fn assert_calls_succeed(gpu: &Gpu) {
    let expected = Vec::from_iter((0..20).map(|index| [2 * index, 14]));
    assert_eq!(run_doubling_calls(gpu, create_arguments).unwrap(), expected);
}

#[test]
fn device_remains_usable_after_failed_call_and_failed_build() {
    let add_extra_argument = |index| [create_arguments(index), vec![Argument::Word(0)]].concat();
    let error = run_doubling_calls(&GPU, add_extra_argument).unwrap_err();
    assert!(error.to_string().contains("could not set an argument"), "{error}");
    let error = GPU.compile("kernel void add() { missing(); }", "add").err().unwrap();
    assert!(error.to_string().contains("missing"), "{error}");
    assert_calls_succeed(&GPU);
}

#[test]
fn program_is_cached_on_disk_and_truncated_cache_file_is_replaced() {
    let cache_directory = tempfile::tempdir().unwrap();
    let options = Options { cache: Some(cache_directory.path().into()), ..Options::default() };
    let open_gpu = || Gpu::open(options.clone()).unwrap();
    assert_calls_succeed(&open_gpu());
    let entries = fs::read_dir(&cache_directory).unwrap();
    let paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    let [path] = &paths[..] else { panic!("expected one cache file, found {paths:?}") };
    let modified_time = fs::metadata(path).unwrap().modified().unwrap();
    let binary = fs::read(path).unwrap();
    assert_calls_succeed(&open_gpu());
    assert_eq!(fs::metadata(path).unwrap().modified().unwrap(), modified_time);

    fs::write(path, &binary[..binary.len() / 2]).unwrap();
    assert_calls_succeed(&open_gpu());
    assert!(fs::read(path).unwrap().len() > binary.len() / 2);
}
