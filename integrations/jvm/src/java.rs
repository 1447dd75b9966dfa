//! The methods of the Java class `fletchgen.Native`.

use std::ptr::NonNull;
use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use jni::objects::{JByteBuffer, JClass, JObject, JObjectArray, JString};
use jni::strings::JNIString;
use jni::sys::{jint, jlong};
use jni::{Env, EnvUnowned, errors, jni_sig, jni_str};

use crate::encoding::create_type_error;
use crate::error::{Error, Result, catch_panic};
use crate::matcher::Matcher;
use crate::request::Request;
use crate::selection::FletchgenRows;
use crate::status::FletchgenStatus as Status;
use crate::{handles, rows};

#[unsafe(no_mangle)]
extern "system" fn Java_fletchgen_Native_open<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
    pattern: JString,
    settings: JObjectArray<JString>,
) -> jlong {
    run_or_throw(env, |env| handles::open_matcher(read_request(env, &pattern, &settings)?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_fletchgen_Native_whyDeclined<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
    pattern: JString,
    settings: JObjectArray<JString>,
) -> JString<'a> {
    run_or_throw(env, |env| {
        let reason = Matcher::get_decline_reason(read_request(env, &pattern, &settings)?)?;
        Ok(reason.map(|reason| env.new_string(reason)).transpose()?.unwrap_or_default())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_fletchgen_Native_select<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
    handle: jlong,
    data_type: JString,
    length: jint,
    buffers: JObjectArray<JByteBuffer>,
    input_selection: JObject,
    selected: JObject,
    undecided: JObject,
) {
    run_or_throw(env, |env| {
        let matcher = handles::get_matcher(handle)?;
        let column = import_column(env, &data_type, length, &buffers)?;
        let mut import_optional = |object: &JObject| {
            (!object.is_null()).then(|| import_selection(env, object)).transpose()
        };
        let (input_selection, mut undecided_rows) =
            (import_optional(&input_selection)?, import_optional(&undecided)?);
        let mut selected_rows = import_selection(env, &selected)?;
        // SAFETY: each `data` and `bytes` is the address and the capacity of a writable direct
        // buffer, which its Java `Selection` keeps alive during the call.
        unsafe {
            rows::select_rows(
                &matcher,
                column,
                input_selection,
                &mut selected_rows,
                undecided_rows.as_mut(),
            )
        }?;
        for (object, rows) in [(&selected, Some(selected_rows)), (&undecided, undecided_rows)] {
            if let Some(FletchgenRows { count, .. }) = rows {
                env.set_field(object, jni_str!("count"), jni_sig!("I"), (count as jint).into())?;
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_fletchgen_Native_backend<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
    handle: jlong,
) -> JString<'a> {
    run_or_throw(env, |env| Ok(env.new_string(handles::get_matcher(handle)?.filter.backend())?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_fletchgen_Native_close(env: EnvUnowned, _: JClass, handle: jlong) {
    run_or_throw(env, |_| {
        handles::close_matcher(handle);
        Ok(())
    })
}

fn run_or_throw<'a, T: Default>(
    mut env: EnvUnowned<'a>,
    operation: impl FnOnce(&mut Env<'a>) -> Result<T>,
) -> T {
    let result = env.with_env(|env| {
        Ok::<_, errors::Error>(
            catch_panic(|| operation(env))
                .map_err(|error| throw_exception(env, error))
                .unwrap_or_default(),
        )
    });
    result.resolve::<errors::ThrowRuntimeExAndDefault>()
}

fn throw_exception(env: &mut Env, Error { status, message }: Error) {
    let class = match status {
        Status::InvalidPattern => jni_str!("fletchgen/PatternException"),
        Status::UnsupportedPattern => jni_str!("fletchgen/UnsupportedPatternException"),
        Status::BadInput => jni_str!("java/lang/IllegalArgumentException"),
        Status::Ok | Status::Failed | Status::Panicked => {
            jni_str!("java/lang/IllegalStateException")
        }
    };
    // A pending exception, or one that `throw_new` raises, takes precedence.
    if !env.exception_check() {
        _ = env.throw_new(class, JNIString::from(message));
    }
}

impl From<errors::Error> for Error {
    fn from(error: errors::Error) -> Self {
        Self::from_bad_input(error)
    }
}

fn read_request(
    env: &mut Env,
    pattern: &JString,
    settings: &JObjectArray<JString>,
) -> Result<Request> {
    let settings = (0..settings.len(env)?).map(|index| {
        env.with_local_frame(1, |env| settings.get_element(env, index)?.try_to_string(env))
    });
    let settings = settings.collect::<errors::Result<Vec<_>>>()?;
    Request::new(pattern.try_to_string(env)?, &settings)
}

/// Wraps `buffers`, which are in Arrow's order. The result must not outlive the JNI call.
fn import_column(
    env: &mut Env,
    data_type: &JString,
    length: jint,
    buffers: &JObjectArray<JByteBuffer>,
) -> Result<ArrayData> {
    let data_type = data_type.try_to_string(env)?;
    let data_type = data_type.parse().map_err(|_| create_type_error(&data_type))?;
    let buffers = (0..buffers.len(env)?).map(|index| {
        let buffer = buffers.get_element(env, index)?;
        let (address, byte_count) = get_buffer_memory(env, &buffer)?;
        env.delete_local_ref(buffer);
        // SAFETY: `address` is valid for `byte_count` bytes, because `buffers` keeps the direct
        // buffer alive until the JNI call returns.
        let borrow_buffer =
            |address| unsafe { Buffer::from_custom_allocation(address, byte_count, Arc::new(())) };
        Ok(NonNull::new(address).map_or_else(Buffer::default, borrow_buffer))
    });
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    let mut buffers = buffers.into_iter();
    let validity = buffers.next().filter(|validity| !validity.is_empty());
    if validity.as_ref().is_some_and(|validity| validity.len() * 8 < length as usize) {
        return Err(Error::from_bad_input(format!(
            "the validity bitmap has fewer than {length} bits"
        )));
    }
    let builder = ArrayData::builder(data_type).len(length as usize).null_bit_buffer(validity);
    let builder = builder.buffers(buffers.collect()).align_buffers(true);
    // SAFETY: `validate` checks the buffer sizes next, and the filter checks offsets and views.
    let column = unsafe { builder.build_unchecked() };
    column.validate()?;
    Ok(column)
}

fn import_selection(env: &mut Env, selection: &JObject) -> Result<FletchgenRows> {
    let buffer = env.get_field(selection, jni_str!("buffer"), jni_sig!("Ljava/nio/ByteBuffer;"))?;
    let buffer = env.cast_local::<JByteBuffer>(buffer.l()?)?;
    let (data, byte_count) = get_buffer_memory(env, &buffer)?;
    let format = env.get_field(selection, jni_str!("bits"), jni_sig!("I"))?.i()? as u32;
    let count = env.get_field(selection, jni_str!("count"), jni_sig!("I"))?.i()? as usize;
    Ok(FletchgenRows { format, data: data.cast(), bytes: byte_count, count })
}

/// Returns the address and the capacity of `buffer`. An empty buffer has a null address.
fn get_buffer_memory(env: &Env, buffer: &JByteBuffer) -> Result<(*mut u8, usize)> {
    Ok(match env.get_direct_buffer_capacity(buffer)? {
        0 => (std::ptr::null_mut(), 0),
        byte_count => (env.get_direct_buffer_address(buffer)?, byte_count),
    })
}
