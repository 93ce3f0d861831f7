//! The native half of the npm package. It converts types and errors, and nothing more.

#![expect(missing_debug_implementations, reason = "only JavaScript ever sees these types")]
#![cfg_attr(test, allow(dead_code, reason = "napi registers no functions in a test build"))]

mod policy;
mod redactor;
mod sweep;
// napi reads the modules in order, and these add methods to the classes above.
mod pods;
mod projects;
mod review;
#[cfg(unix)]
mod spawn;

use envsieve::ErrorCode;

/// Name and value pairs.
type Pairs = Vec<(String, String)>;

/// `lib/error.ts` turns this back into an `EnvsieveError`.
fn throw(error: envsieve::Error) -> napi::Error {
    let details = serde_json::json!({ "message": error.to_string(), "code": error.code(), "problems": error.problems() });
    napi::Error::from_reason(format!("envsieve:{details}"))
}

/// Options cross as JSON too. serde's message would quote what it could not read.
fn options<T: serde::de::DeserializeOwned>(json: &str) -> napi::Result<T> {
    serde_json::from_str(json).map_err(|_| {
        throw(envsieve::Error::new(ErrorCode::Usage, "an option is unknown, or of the wrong type"))
    })
}

/// A report crosses as JSON, so that it is the very object that the command line prints.
fn json(report: envsieve::Result<impl serde::Serialize>) -> napi::Result<String> {
    serde_json::to_string(&report.map_err(throw)?)
        .map_err(|error| napi::Error::from_reason(error.to_string()))
}
