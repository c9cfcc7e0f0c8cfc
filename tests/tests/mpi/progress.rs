//! The host's other work moves on while a rank is in one of colltune's calls.
