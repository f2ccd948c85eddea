mod files;
mod planning;
mod selection;
