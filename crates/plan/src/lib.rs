//! Pure decisions: interpreter, requirements, runner, specs, diagnosis and repair.
