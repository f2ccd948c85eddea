//! Lock, provision, probe, repair, record and gate.
