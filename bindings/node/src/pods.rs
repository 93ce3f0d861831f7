use envsieve::Input;
use envsieve::kubernetes::Containers;
use napi::Result;
use napi_derive::napi;

use crate::json;
use crate::policy::Policy;

#[napi]
impl Policy {
    #[napi]
    pub fn inherit(&self, server: String, container: Option<String>) -> Result<String> {
        json(self.inner.inherit_from(Input::new("server", server), container.as_deref()))
    }

    #[napi]
    pub fn job(
        &self,
        from: String,
        template: String,
        agent: Option<String>,
        server: Option<String>,
    ) -> Result<String> {
        json(self.inner.job_from(
            Input::new("server", from),
            Input::new("template", template),
            &Containers { agent, server },
        ))
    }

    #[napi]
    pub fn check_workload(&self, workload: String) -> Result<String> {
        json(self.inner.check_manifests(vec![Input::new("workload", workload)]))
    }
}
