package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Standard output, one write for each record. */
final class StdoutSink implements Sink {
    private final OutputStream out = new FileOutputStream(FileDescriptor.out);

    @Override
    public void send(List<Entry> batch) throws IOException {
        for (Entry entry : batch) {
            out.write(Entry.lines(List.of(entry)));
        }
    }
}
