use policy_core::broker::{self, Session};
use policy_core::failure::Result;
use policy_core::init;
use policy_core::interface::{Environment, Notation, Reception, Replacement, Request, Ruling};

use crate::Component;
use crate::exports::envsieve::sieve::broker::{self as wit, Guest, GuestSession};

impl Guest for Component {
    type Session = Session;

    fn entries_for(names: Vec<String>, environment: Environment) -> Result<String> {
        init::entries_for(&names, &environment)
    }

    fn offer_for_origin(origin: String, environment: Environment) -> Result<String> {
        init::offer_for_origin(&origin, &environment)
    }
}

impl GuestSession for Session {
    fn open(config: Vec<u8>) -> wit::Session {
        wit::Session::new(Self::open(&config))
    }

    fn rule(&self, request: Request) -> Ruling {
        self.rule(&request)
    }

    fn receive(&self, ticket: Vec<u8>, status: u16, cookies: Vec<Vec<u8>>) -> Reception {
        self.receive(&ticket, status, cookies)
    }

    fn notation(&self) -> Notation {
        broker::notation()
    }

    fn replacements(&self) -> Vec<Replacement> {
        self.replacements()
    }
}
