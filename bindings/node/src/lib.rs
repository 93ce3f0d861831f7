//! The native half of the npm package. It converts values and errors, and nothing more.

#![expect(missing_debug_implementations, reason = "only JavaScript ever sees these types")]
#![cfg_attr(test, allow(dead_code, reason = "napi registers no functions in a test build"))]

mod handle;
mod redactor;
mod sweep;

use napi::bindgen_prelude::{FnArgs, FunctionRef};
use napi::{Env, Result, Unknown};
use napi_derive::napi;
use serde_json::{Value, json};

/// A JavaScript function that makes an `EnvsieveError` from a code, a message and the problems.
type ErrorMaker = FunctionRef<FnArgs<(String, String, Value)>, Unknown<'static>>;

/// Registers the function that makes an `EnvsieveError`. The package calls this once, as it loads.
#[napi]
fn set_error_maker(env: Env, maker: ErrorMaker) -> Result<()> {
    env.set_instance_data(maker, (), |_| {})
}

fn to_exception(env: &Env, error: &envsieve::Error) -> Result<Unknown<'static>> {
    let maker =
        env.get_instance_data::<ErrorMaker>()?.ok_or_else(|| napi::Error::from_reason(error.to_string()))?;
    maker.borrow_back(env)?.call((error.code().to_owned(), error.to_string(), json!(error.problems())).into())
}

fn throw(env: &Env, error: &envsieve::Error) -> napi::Error {
    to_exception(env, error).map_or_else(|failure| failure, napi::Error::from)
}
