//! Weighs what a name says against what its value looks like.

use super::name::Reading;
use super::shape;

/// Whether the value as a whole is a credential, given what its name says.
pub(super) fn is_credential(reading: Reading, value: &[u8]) -> bool {
    match reading {
        _ if shape::is_switch(value) => false,
        Reading::Password => true,
        Reading::Credential => !shape::is_path(value) && !shape::is_option(value),
        Reading::NearCredential if shape::is_known_token(value) => true,
        Reading::NearCredential => shape::is_random(value) && !shape::is_path(value) && !shape::is_url(value),
        Reading::Identifier => shape::is_known_token(value),
        Reading::Public => false,
        Reading::Plain => shape::is_known_token(value) || shape::is_long_key(value),
    }
}
