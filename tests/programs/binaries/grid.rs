// A function in a module.
mod mesh {
    pub fn solve(n: usize) -> usize {
        n * 3
    }
}

fn main() {
    std::process::exit(mesh::solve(std::env::args().count()) as i32);
}
