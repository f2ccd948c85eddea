//! Answer keys: mining, snapshots and the audit.
