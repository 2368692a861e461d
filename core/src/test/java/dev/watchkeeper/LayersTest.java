package dev.watchkeeper;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition;
import com.tngtech.archunit.library.dependencies.SlicesRuleDefinition;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LayersTest {
    private static final List<String> LAYERS = List.of(
            "runtime",
            "queue",
            "transport",
            "shard",
            "leader",
            "cache",
            "informer",
            "client",
            "controller",
            "diagnostics",
            "manager",
            "parts");

    /** Public types that an earlier layer implements or throws, and that were released in a later one's package. */
    private static final Set<String> RELEASED_ELSEWHERE =
            Set.of("Client", "Members", "Propagation", "TerminalException");

    /** Public types that belong to a part, and that were released in a package of the kernel. */
    private static final Map<String, String> FRONTS =
            Map.of("Apply", "children", "Rollout", "rollout", "Sweep", "sweep");

    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            // A module of its own, which core depends on.
            .withImportOption(location -> !location.contains("/dev/watchkeeper/pki/"))
            .importPackages("dev.watchkeeper");

    /** For each top-level class, the others that it needs. */
    private static Map<Class<?>, Set<Class<?>>> dependencies() {
        Map<Class<?>, Set<Class<?>>> graph = new HashMap<>();
        for (JavaClass type : CLASSES) {
            Class<?> from = type.reflect().getNestHost();
            type.getDirectDependenciesFromSelf().stream()
                    .map(dependency -> dependency.getTargetClass().getBaseComponentType())
                    .filter(target -> CLASSES.contain(target.getName()))
                    .map(target -> target.reflect().getNestHost())
                    .filter(to -> !to.equals(from))
                    .forEach(graph.computeIfAbsent(from, unused -> new HashSet<>())::add);
        }
        return graph;
    }

    private static boolean isInternal(Class<?> type) {
        return type.getPackageName().contains(".internal");
    }

    /** The one way back that is allowed: a public interface's factory methods name its implementation. */
    private static boolean isFactoryOf(Class<?> from, Class<?> to) {
        return from.isInterface() && !isInternal(from) && isInternal(to) && from.isAssignableFrom(to);
    }

    private static int layer(Class<?> type) {
        String name =
                type.getPackageName().replaceFirst("^dev\\.watchkeeper\\.?", "").replaceFirst("\\.?internal.*", "");
        assertThat(name).isIn(Stream.concat(LAYERS.stream(), Stream.of("")).toList());
        return name.isEmpty() ? LAYERS.size() : LAYERS.indexOf(name);
    }

    @Test
    void importsPointOnlyTowardsTheSocket() {
        dependencies()
                .forEach((from, needed) -> assertThat(needed)
                        .as(from.getName())
                        .allMatch(to -> layer(to) <= layer(from)
                                || isFactoryOf(from, to)
                                || isFrontOf(from, to)
                                || RELEASED_ELSEWHERE.contains(to.getSimpleName())));
    }

    private static boolean isPart(Class<?> type) {
        return type.getPackageName().startsWith("dev.watchkeeper.parts.");
    }

    private static boolean isFrontOf(Class<?> from, Class<?> to) {
        return to.getPackageName().equals("dev.watchkeeper.parts.internal." + FRONTS.get(from.getSimpleName()));
    }

    @Test
    void theKernelImportsNoPart() {
        Map<Class<?>, Set<Class<?>>> graph = dependencies();
        assertThat(graph.keySet()).anyMatch(LayersTest::isPart);
        graph.forEach((from, needed) -> assertThat(needed)
                .as(from.getName())
                .noneMatch(to -> layer(from) < LAYERS.indexOf("parts") && isPart(to) && !isFrontOf(from, to)));
    }

    @Test
    void noTwoPartsNeedEachOther() {
        SlicesRuleDefinition.slices()
                .matching("dev.watchkeeper.parts.internal.(*)")
                .should()
                .beFreeOfCycles()
                .check(CLASSES);
    }

    @Test
    void aLayersJobsNeedOnlyThoseBeforeThem() {
        List<String> jobs = List.of(
                "json",
                "auth",
                "http",
                "spec",
                "delivery",
                "storage",
                "reflector",
                "state",
                "ownership",
                "deletion",
                "write",
                "periodic",
                "source",
                "site",
                "reconcile",
                "internal");
        Function<Class<?>, Integer> job =
                type -> jobs.indexOf(type.getPackageName().replaceFirst(".*\\.", ""));
        dependencies()
                .forEach((from, needed) -> assertThat(needed)
                        .as(from.getName())
                        .allMatch(to -> !isInternal(from)
                                || !isInternal(to)
                                || layer(to) != layer(from)
                                || isPart(from)
                                || job.apply(to) <= job.apply(from)));
    }

    @Test
    void noTwoClassesNeedEachOther() {
        Map<Class<?>, Set<Class<?>>> graph = dependencies();
        graph.forEach((from, needed) -> needed.removeIf(to -> isFactoryOf(from, to)));
        assertThat(graph).hasSizeGreaterThan(100);
        // What is left once every class without a dependency or without a user has gone lies on a cycle.
        for (int before = -1; before != graph.size(); ) {
            before = graph.size();
            graph.values().forEach(needed -> needed.retainAll(graph.keySet()));
            graph.values().removeIf(Set::isEmpty);
            graph.keySet()
                    .retainAll(graph.values().stream().flatMap(Set::stream).collect(Collectors.toSet()));
        }
        assertThat(graph).isEmpty();
    }

    @Test
    void onlyTheRuntimeReadsTheTimeOrStartsAThread() {
        Pattern forbidden = Pattern.compile(
                "java\\.lang\\.System\\.(nanoTime|currentTimeMillis)|java\\.time\\.\\w+\\.now|java\\.time\\.Clock\\..*"
                        + "|java\\.lang\\.Thread\\.(<init>|start|sleep)|java\\.util\\.Timer\\..*|java\\.util\\.Date\\.<init>"
                        + "|java\\.util\\.concurrent\\.(Executors\\..*|\\w*(Executor|Pool)\\.<init>|TimeUnit\\.sleep|ThreadLocalRandom\\..*|locks\\.LockSupport\\.park.*)");
        Function<Boolean, List<String>> uses = inRuntime -> CLASSES.stream()
                .filter(type -> type.getPackageName().contains(".runtime") == inRuntime)
                .flatMap(type -> type.getAccessesFromSelf().stream())
                .filter(access -> forbidden
                                .matcher(access.getTargetOwner().getName() + "." + access.getName())
                                .matches()
                        || (access.getName().endsWith("Async")
                                && !access.getTarget().getFullName().contains("Executor")))
                .map(access -> access.getDescription())
                .toList();
        assertThat(uses.apply(true)).isNotEmpty();
        assertThat(uses.apply(false)).isEmpty();
    }

    @Test
    void theQueueKnowsNothingOfKubernetes() {
        ArchRuleDefinition.noClasses()
                .that()
                .resideInAPackage("..queue..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.fabric8..", "dev.watchkeeper.cache..", "dev.watchkeeper.informer..")
                .check(CLASSES);
    }

    @Test
    void thereIsNoGlobalStateAndNoExit() {
        ArchRuleDefinition.fields().that().areStatic().should().beFinal().check(CLASSES);
        ArchRuleDefinition.noClasses()
                .should()
                .callMethod(System.class, "exit", int.class)
                .check(CLASSES);
    }

    @Test
    void noPublicSignatureNamesAnInternalType() {
        assertThat(CLASSES.stream()
                        .filter(type -> !type.getPackageName().contains(".internal")
                                && java.lang.reflect.Modifier.isPublic(
                                        type.reflect().getModifiers()))
                        .flatMap(type -> Arrays.stream(type.reflect().getMethods()))
                        .map(java.lang.reflect.Method::toGenericString))
                .isNotEmpty()
                .noneMatch(signature -> signature.contains(".internal."));
    }
}
