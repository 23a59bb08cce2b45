// Runs until its input ends.
static class Waiting {
    static void Main() {
        System.IO.File.WriteAllText("ready", "");
        System.Console.ReadLine();
    }
}
