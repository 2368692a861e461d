package dev.watchkeeper.recorder.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** JSON Lines in a file that is rotated to {@code PATH.1}, {@code PATH.2} and so on. */
final class FileSink implements Sink {
    private static final String RECORD_START = "{\"id\":";

    private final Path path;
    private final long rotateBytes;
    private final int keep;
    private @Nullable FileChannel file;
    private @Nullable Object identity;

    FileSink(Path path, long rotateBytes, int keep) {
        this.path = path.toAbsolutePath();
        this.rotateBytes = rotateBytes;
        this.keep = keep;
    }

    @Override
    public void send(List<Entry> batch) throws IOException {
        // A file that someone rotates during the write may be compressed or removed without it.
        do {
            write(batch);
        } while (!isCurrent());
    }

    private boolean isCurrent() throws IOException {
        try {
            return Objects.equals(
                    identity,
                    Files.readAttributes(path, BasicFileAttributes.class).fileKey());
        } catch (NoSuchFileException rotated) {
            return false;
        }
    }

    private void write(List<Entry> batch) throws IOException {
        if (file == null || !isCurrent()) {
            close();
            file = open();
        }
        if (file.size() >= rotateBytes) {
            close();
            for (int i = keep; i > 0; i--) {
                Path younger = i == 1 ? path : path.resolveSibling(path.getFileName() + "." + (i - 1));
                if (Files.exists(younger)) {
                    Files.move(
                            younger,
                            path.resolveSibling(path.getFileName() + "." + i),
                            StandardCopyOption.REPLACE_EXISTING);
                }
            }
            file = open();
        }
        for (ByteBuffer bytes = ByteBuffer.wrap(Entry.lines(batch)); bytes.hasRemaining(); ) {
            file.write(bytes);
        }
        if (Files.isRegularFile(path)) {
            file.force(false);
        }
    }

    private FileChannel open() throws IOException {
        if (!Files.isDirectory(requireNonNull(path.getParent()))) {
            Files.createDirectories(path.getParent());
        }
        if (Files.isRegularFile(path)) {
            mendLastLine();
        } else if (!Files.exists(path)
                && path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            Files.createFile(path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-r-----")));
        }
        identity = Files.exists(path)
                ? Files.readAttributes(path, BasicFileAttributes.class).fileKey()
                : null;
        return FileChannel.open(path, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    /**
     * A crash can leave half a record, which is about to be sent again. An unfinished line of anyone else's is kept.
     */
    private void mendLastLine() throws IOException {
        try (var existing = new RandomAccessFile(path.toFile(), "rw")) {
            long start = existing.length();
            for (; start > 0; start--) {
                existing.seek(start - 1);
                if (existing.read() == '\n') {
                    break;
                }
            }
            byte[] head = new byte[(int) Math.min(RECORD_START.length(), existing.length() - start)];
            existing.seek(start);
            existing.readFully(head);
            if (RECORD_START.startsWith(new String(head, UTF_8))) {
                existing.setLength(start);
            } else {
                existing.seek(existing.length());
                existing.write('\n');
            }
        }
    }

    @Override
    public void close() throws IOException {
        FileChannel open = file;
        file = null;
        if (open != null) {
            open.close();
        }
    }
}
