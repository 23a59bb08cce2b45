import java.util.ArrayList;
import java.util.List;
import java.util.zip.Inflater;

/** Keeps native zlib streams, which interpreted and then compiled code opens. */
public class Streams {
    static final List<Inflater> kept = new ArrayList<>();

    static void openStream() {
        kept.add(new Inflater());
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 20000; i++) openStream();
    }
}
