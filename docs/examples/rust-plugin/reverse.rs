//! A bolt on the bare ABI. The structs mirror <bulkhead/abi.h>, as far as this bolt needs them.
//!
//!     rustc --edition 2021 -O --crate-type cdylib reverse.rs
//!     echo hello | bulkhead run .

use std::{ffi::c_void, mem::size_of, panic, slice, str};

type Status = i32;
const OK: Status = 0;
const FAILED: Status = 1;
const STRING: u32 = 4;

#[repr(C)]
struct Text(*const u8, usize);

#[repr(C)]
struct Value {
    kind: u32,
    count: u32,
    data: *const u8,
}

#[repr(C)]
struct Tuple {
    size: u32,
    source_task: u32,
    values: *const Value,
}

#[repr(C)]
struct Host {
    size: u32,
    abi_version: u32,
    set_error: extern "C" fn(Text),
    last_error_to_find_stream: [usize; 16],
    emit: extern "C" fn(*mut c_void, *const Value, u32) -> Status,
}

#[repr(C)]
struct Context {
    size: u32,
    task_index: u32,
    task_count: u32,
    host: &'static Host,
    task: *mut c_void,
}

/// The host takes the calls that lie beyond `size` as null.
#[repr(C)]
struct BoltCalls {
    size: u32,
    create: unsafe extern "C" fn(*const Context, *mut *const Context) -> Status,
    destroy_to_committed: [usize; 5],
    execute: unsafe extern "C" fn(&Context, &Tuple) -> Status,
}

/// The context is all the state that this bolt needs, so it serves as the instance.
unsafe extern "C" fn create(context: *const Context, instance: *mut *const Context) -> Status {
    *instance = context;
    OK
}

unsafe fn reversed(value: &Value) -> Result<String, String> {
    if value.kind != STRING {
        return Err("the first field must be a string".into());
    }
    let bytes = slice::from_raw_parts(value.data, value.count as usize);
    Ok(str::from_utf8(bytes).map_err(|error| error.to_string())?.chars().rev().collect())
}

unsafe extern "C" fn execute(context: &Context, input: &Tuple) -> Status {
    // A panic must not cross into the host.
    match panic::catch_unwind(|| reversed(&*input.values)).unwrap_or(Err("panicked".into())) {
        Ok(line) => {
            let value = Value { kind: STRING, count: line.len() as u32, data: line.as_ptr() };
            (context.host.emit)(context.task, &value, 1)
        }
        Err(reason) => {
            (context.host.set_error)(Text(reason.as_ptr(), reason.len()));
            FAILED
        }
    }
}

static CALLS: BoltCalls =
    BoltCalls { size: size_of::<BoltCalls>() as u32, create, destroy_to_committed: [0; 5], execute };

/// The owner, the class's name, and its one field.
const WORDS: [u8; 21] = *b"Reverse\0reverse\0line\0";

#[repr(C)]
pub struct Annotation {
    magic: u32,
    abi_version: u32,
    kind: u32,
    text_size: u32,
    calls: &'static BoltCalls,
    words: [u8; WORDS.len()],
}

// Exported only so that the linker keeps it.
#[no_mangle]
#[link_section = "bulkhead_annotations"]
pub static REVERSE_ANNOTATION: Annotation = Annotation {
    magic: 0x4e41_4842,
    abi_version: 1,
    kind: 2, // BH_BOLT
    text_size: WORDS.len() as u32,
    calls: &CALLS,
    words: WORDS,
};
