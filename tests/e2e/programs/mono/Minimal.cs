// Does no I/O: Mono's own native helpers cannot load where its symbols are private.
class Enemy { }

static class Minimal {
    static Enemy[] enemies;

    static int Main() {
        enemies = new[] { new Enemy(), new Enemy(), new Enemy() };
        Native.Leak(33333);
        return 7;
    }
}
