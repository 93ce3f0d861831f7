//! Makes calls, at once or on libuv's pool.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::sync::Arc;

use envsieve::Audit;
use envsieve_calls::{Answer, Call, Extras, wrong_arguments};
use napi::bindgen_prelude::{AsyncTask, Buffer, Either, Object, ToNapiValue};
use napi::{Env, Result, Task, Unknown, sys};
use napi_derive::napi;
use serde_json::{Value, json};

use crate::redactor::Redactor;
use crate::to_exception;

/// The audit records and alerts of one call. They are returned with the reply, because only JavaScript's
/// thread may run the program's callbacks.
#[derive(Default)]
struct Outbox {
    records: Vec<Value>,
    alerts: Vec<Value>,
}

thread_local! {
    /// The outbox of the call under way on this thread, so that concurrent calls never mix their records.
    static OUTBOX: RefCell<Outbox> = RefCell::default();
}

/// A call's result and its outbox, as one object.
pub struct Reply(envsieve::Result<Answer>, Outbox);

impl Reply {
    fn to(call: impl FnOnce() -> envsieve::Result<Answer>) -> Self {
        Self(call(), OUTBOX.take())
    }
}

impl ToNapiValue for Reply {
    unsafe fn to_napi_value(raw: sys::napi_env, Self(result, outbox): Self) -> Result<sys::napi_value> {
        let env = Env::from_raw(raw);
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let mut reply = Object::new(&env)?;
        match result {
            Ok(Answer::Data(data)) => reply.set("value", data),
            Ok(Answer::Bytes(bytes)) => reply.set("value", Buffer::from(bytes)),
            Ok(Answer::Words(words)) => {
                reply.set("value", Vec::from_iter(words.iter().map(|word| text(word))))
            }
            Ok(Answer::Variables(variables)) => reply.set(
                "value",
                Vec::from_iter(variables.iter().map(|(name, value)| (text(name), text(value)))),
            ),
            Ok(Answer::Handle(handle)) => reply.set("value", Handle(handle)),
            Ok(Answer::Redactor(redactor)) => reply.set("value", Redactor::new(*redactor)),
            Err(error) => reply.set("error", to_exception(&env, &error)?),
        }?;
        reply.set("records", outbox.records)?;
        reply.set("alerts", outbox.alerts)?;
        // SAFETY: the object belongs to the environment that the caller gave.
        unsafe { Object::to_napi_value(raw, reply) }
    }
}

#[napi]
pub struct Handle(envsieve_calls::Handle);

#[napi]
impl Handle {
    /// The handle for the package itself.
    #[napi(constructor)]
    pub fn package() -> Self {
        Self(envsieve_calls::Handle::Package)
    }

    #[napi(getter)]
    pub fn kind(&self) -> &'static str {
        self.0.kind()
    }

    /// Makes a call on this thread. If `collect` is set and the call returns a handle, that handle's later
    /// replies carry its audit records.
    #[napi]
    pub fn call(&self, env: Env, call: Unknown<'_>, other: Option<&Handle>, collect: bool) -> Reply {
        let audit = Audit::to(|line| {
            let record = serde_json::from_str(line)?;
            OUTBOX.with_borrow_mut(|outbox| outbox.records.push(record));
            Ok(())
        });
        let on_alert = |alert: &envsieve::Alert| {
            OUTBOX.with_borrow_mut(|outbox| outbox.alerts.push(json!(alert)));
            Ok(())
        };
        let extras = Extras {
            other: other.map(|other| other.0.clone()),
            audit: collect.then_some(audit),
            on_alert: Some(Arc::new(on_alert)),
        };
        Reply::to(|| self.0.call(read(&env, call).ok_or_else(wrong_arguments)?, extras))
    }

    #[napi]
    pub fn call_later(&self, env: Env, call: Unknown<'_>) -> AsyncTask<Later> {
        AsyncTask::new(Later(self.0.clone(), read(&env, call)))
    }

    /// Returns one character for each variable, U+0001 if it is kept. For speed the result is a bare string,
    /// unless an error or audit records need a [`Reply`].
    #[napi]
    pub fn filter(&self, packed: String, count: u32) -> Either<String, Reply> {
        let flags = self.0.policy().and_then(|policy| policy.filter_packed(packed.into_bytes(), count));
        match (flags.map(|flags| flags.into_iter().map(char::from).collect()), OUTBOX.take()) {
            (Ok(flags), outbox) if outbox.records.is_empty() => Either::A(flags),
            (flags, outbox) => Either::B(Reply(flags.map(|flags| Answer::Data(flags.into())), outbox)),
        }
    }
}

fn read(env: &Env, call: Unknown<'_>) -> Option<Call> {
    env.from_js_value(call).ok()
}

/// A call that may wait for the network.
pub struct Later(envsieve_calls::Handle, Option<Call>);

impl Task for Later {
    type Output = Reply;
    type JsValue = Reply;

    fn compute(&mut self) -> Result<Reply> {
        Ok(Reply::to(|| self.0.call(self.1.take().ok_or_else(wrong_arguments)?, Extras::default())))
    }

    fn resolve(&mut self, _: Env, reply: Reply) -> Result<Reply> {
        Ok(reply)
    }
}

impl napi::bindgen_prelude::TypeName for Reply {
    fn type_name() -> &'static str {
        "Reply"
    }

    fn value_type() -> napi::ValueType {
        napi::ValueType::Object
    }
}
