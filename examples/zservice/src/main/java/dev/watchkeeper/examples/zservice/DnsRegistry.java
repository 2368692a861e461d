package dev.watchkeeper.examples.zservice;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Sweep;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An outside system: a directory in which a file {@code NAME.NAMESPACE} stands for a DNS record, and names its owner's
 * UID.
 */
public class DnsRegistry {
    private static final Pattern RECORD = Pattern.compile("([a-z0-9][a-z0-9.-]*)\\.([a-z0-9-]+)");

    private final Path directory;

    public DnsRegistry(Path directory) {
        this.directory = directory;
    }

    /** Atomic, so that a crash leaves no record without its owner. */
    public void put(ZService service, String address) throws IOException {
        Path file = file(Key.of(service));
        String content = address + " " + service.getMetadata().getUid() + "\n";
        if (!Files.exists(file) || !Files.readString(file).equals(content)) {
            Files.move(
                    Files.writeString(Files.createDirectories(directory).resolve("." + file.getFileName()), content),
                    file,
                    StandardCopyOption.ATOMIC_MOVE);
        }
    }

    public void remove(Key owner) throws IOException {
        Files.deleteIfExists(file(owner));
    }

    public List<Sweep.Entry> entries() throws IOException {
        List<Sweep.Entry> entries = new ArrayList<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(Files.createDirectories(directory))) {
            for (Path file : files) {
                Matcher name = RECORD.matcher(file.getFileName().toString());
                if (name.matches()) {
                    ownerUid(file)
                            .ifPresent(uid -> entries.add(
                                    new Sweep.Entry(name.group(), new Key(name.group(2), name.group(1)), uid)));
                }
            }
        }
        return entries;
    }

    /** Empty for a file that has just gone, or that is not one of ours. */
    private static Optional<String> ownerUid(Path file) throws IOException {
        try {
            return Optional.of(Files.readString(file, ISO_8859_1).strip().split("\\s+"))
                    .filter(words -> words.length == 2)
                    .map(words -> words[1]);
        } catch (NoSuchFileException gone) {
            return Optional.empty();
        }
    }

    private Path file(Key owner) {
        return directory.resolve(owner.name() + "." + owner.namespace());
    }
}
