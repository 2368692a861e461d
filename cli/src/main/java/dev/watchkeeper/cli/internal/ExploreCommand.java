package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.explore.internal.Job;
import dev.watchkeeper.cli.explore.internal.Sandbox;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.internal.CrdFiles;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@Command(
        name = "explore",
        showEndOfOptionsDelimiterInUsageHelp = true,
        description =
                "Find the bugs of an operator in any language, on a control plane of its own. Exits 3 if it finds one, and 4 if it is inconclusive.")
final class ExploreCommand implements Callable<Integer> {

    enum Format {
        TEXT,
        JSON
    }

    @Parameters(paramLabel = "COMMAND", arity = "1..*", description = "Starts the operator, which reads KUBECONFIG.")
    List<String> command = new ArrayList<>();

    @Option(
            names = "--crd",
            required = true,
            paramLabel = "FILE",
            description = "The CRDs: a file or a directory. May be repeated.")
    List<String> crds = new ArrayList<>();

    @Option(
            names = "--sample",
            required = true,
            paramLabel = "FILE",
            description = "A custom resource, and the objects that it needs. May be repeated.")
    List<String> samples = new ArrayList<>();

    @Option(names = "--within", paramLabel = "DURATION", description = "The budget. Default: 10m.")
    Duration budget = Duration.ofMinutes(10);

    @Option(names = "--seed", paramLabel = "NUMBER", description = "Orders the search. Default: 0.")
    long seed;

    @Option(names = "--part", paramLabel = "N/COUNT", description = "Do one part of the search, such as 2/4.")
    String part = "1/1";

    @Option(names = "--only", paramLabel = "FIELD", description = "Explore only this field and those inside it.")
    List<String> only = new ArrayList<>();

    @Option(names = "--skip", paramLabel = "FIELD", description = "Leave this field and those inside it alone.")
    List<String> skipped = new ArrayList<>();

    @Option(names = "--fixed", paramLabel = "FIELD", description = "A field that is set only at creation.")
    List<String> fixed = new ArrayList<>();

    @Option(
            names = "--without-effect",
            paramLabel = "FIELD",
            description = "A field that changes nothing in the cluster.")
    List<String> withoutEffect = new ArrayList<>();

    @Option(
            names = "--value",
            paramLabel = "FIELD=YAML",
            description = "A value to try for a field, in place of generated ones.")
    List<String> values = new ArrayList<>();

    @Option(
            names = "--ignore",
            paramLabel = "WHAT",
            description = "Leave a path, a kind or an object out of every comparison.")
    List<String> ignored = new ArrayList<>();

    @Option(names = "--replay", paramLabel = "CODE", description = "Run one failure again, as a report prints it.")
    String replay = "";

    @Option(names = "--log", paramLabel = "FILE", description = "Append the operator's output to this file.")
    String log = "";

    @Option(names = "--allow-network", description = "Let the operator reach more than its control plane.")
    boolean withNetwork;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text (the default) or json.")
    Format format = Format.TEXT;

    @Override
    public Integer call() throws IOException, InterruptedException {
        Matcher numbers = Pattern.compile("(\\d{1,6})/(\\d{1,6})").matcher(part);
        if (!numbers.matches()) {
            throw new UsageException("--part takes two numbers, such as 2/4, and not " + part);
        }
        Map<String, ObjectNode> definitions = new LinkedHashMap<>();
        for (String file : filesOf(crds)) {
            definitions.putAll(CrdComparison.among(objectsIn(file), file));
        }
        if (definitions.isEmpty()) {
            throw new UsageException(String.join(", ", crds) + " holds no CustomResourceDefinition");
        }
        definitions.values().forEach(CrdFiles::removeServerFields);
        List<ObjectNode> objects = new ArrayList<>();
        for (String file : filesOf(samples)) {
            for (ObjectNode object : objectsIn(file)) {
                if (!object.path("apiVersion").isString()
                        || !object.path("kind").isString()
                        || !object.at("/metadata/name").isString()) {
                    throw new UsageException(file + " has an object without an apiVersion, a kind or a name");
                }
                objects.add(object);
            }
        }
        objects.removeIf(CrdComparison::isCrd);
        if (!log.isEmpty()) {
            Files.writeString(Path.of(log), "", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
        var job = new Job(
                command,
                Json.text(Json.treeOf(definitions.values())),
                Json.text(Json.treeOf(objects)),
                budget.toMillis(),
                seed,
                Integer.parseInt(numbers.group(1)),
                Integer.parseInt(numbers.group(2)),
                only,
                skipped,
                fixed,
                withoutEffect,
                valuesByField(),
                ignored,
                replay,
                log,
                format == Format.JSON,
                optionsOfReplay());
        UsageException.checking(job::goals);
        return Sandbox.run(job, withNetwork);
    }

    private static List<ObjectNode> objectsIn(String file) throws IOException {
        String text = CrdFile.textOf(file);
        return UsageException.checking(() -> Yaml.read(text, file));
    }

    private static List<String> filesOf(List<String> names) throws IOException {
        List<String> files = new ArrayList<>();
        for (String name : names) {
            if (Files.isDirectory(Path.of(name))) {
                try (Stream<Path> entries = Files.list(Path.of(name))) {
                    entries.filter(file ->
                                    file.getFileName().toString().matches("(?i)(?!kustomization\\.).*\\.(ya?ml|json)"))
                            .map(Path::toString)
                            .sorted()
                            .forEach(files::add);
                }
            } else {
                files.add(name);
            }
        }
        return files;
    }

    private Map<String, List<String>> valuesByField() {
        Map<String, List<String>> byField = new LinkedHashMap<>();
        for (String each : values) {
            String[] sides = each.split("=", 2);
            if (sides.length < 2) {
                throw new UsageException("--value takes a field and a value, such as spec.replicas=3, and not " + each);
            }
            JsonNode value = UsageException.checking(() -> Yaml.documents("- " + sides[1], "--value " + sides[0]))
                    .get(0)
                    .path(0);
            byField.computeIfAbsent(sides[0], unused -> new ArrayList<>())
                    .add(value.isNull() ? "\"\"" : Json.text(value));
        }
        return byField;
    }

    private List<String> optionsOfReplay() {
        List<String> words = new ArrayList<>();
        crds.forEach(file -> words.addAll(List.of("--crd", file)));
        samples.forEach(file -> words.addAll(List.of("--sample", file)));
        ignored.forEach(what -> words.addAll(List.of("--ignore", what)));
        if (withNetwork) {
            words.add("--allow-network");
        }
        return words;
    }
}
