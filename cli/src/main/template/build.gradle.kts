plugins { java }

version = "0.1.0"

repositories {
    mavenLocal { content { includeGroup("dev.watchkeeper") } }
    mavenCentral()
}

val crdGenerator by configurations.creating
val classGenerator by configurations.creating

dependencies {
    implementation(platform("dev.watchkeeper:watchkeeper-bom:@project.version@"))
    implementation("dev.watchkeeper:watchkeeper-core")
    implementation("dev.watchkeeper:watchkeeper-packaging")
    compileOnly("io.fabric8:generator-annotations:@fabric8.version@")
    crdGenerator("io.fabric8:crd-generator-cli:@fabric8.version@")
    classGenerator("dev.watchkeeper:watchkeeper-generator:@project.version@")
#if plain
    runtimeOnly("org.slf4j:slf4j-simple:@slf4j.version@")
    testImplementation(platform("org.junit:junit-bom:@junit.version@"))
#end
#if spring
    implementation(platform("org.springframework.boot:spring-boot-dependencies:@spring-boot.version@"))
    implementation("dev.watchkeeper:watchkeeper-spring-boot-starter")
    implementation("org.springframework.boot:spring-boot-starter-actuator")
    implementation("org.springframework.boot:spring-boot-starter-webmvc")
#end
    // `watchkeeper add` writes above this line.
    testCompileOnly("io.fabric8:generator-annotations:@fabric8.version@")
    testImplementation("dev.watchkeeper:watchkeeper-testkit")
    testImplementation("org.junit.jupiter:junit-jupiter")
    testRuntimeOnly("org.junit.platform:junit-platform-launcher")
}

tasks.withType<JavaCompile> { options.release = 17 }

// Generates classes for the CRDs that you keep as files.
val givenCrds = file("src/main/resources/META-INF/fabric8")
if (givenCrds.isDirectory) {
    val sources = layout.buildDirectory.dir("generated/sources/crds").get().asFile
    val crdClasses by tasks.registering(JavaExec::class) {
        classpath = classGenerator
        mainClass = "dev.watchkeeper.generator.CrdClasses"
        args(givenCrds, sources, "com.example.widget.generated")
        inputs.dir(givenCrds)
        outputs.dir(sources)
    }
    sourceSets.main { java.srcDir(crdClasses) }
}

val generated = layout.buildDirectory.dir("crds").get()
val crdDirectory = generated.dir("META-INF/fabric8").asFile

val crds by tasks.registering(JavaExec::class) {
    val classes = sourceSets.main.get().output.classesDirs
    // The generator logs through Log4j, and fails beside another back end.
    val models = configurations.compileClasspath.get().filter { !it.name.matches(Regex("(logback|log4j-to-slf4j)-.*")) }
    classpath = crdGenerator + classes + models
    mainClass = "io.fabric8.crd.generator.cli.CRDGeneratorCLI"
    args("--output-dir", crdDirectory, "--exclude-package=com.example.widget.generated", classes.asPath)
    // It fails if it finds no class.
    onlyIf { fileTree("src/main").any { it.extension in listOf("java", "kt") && "Version(" in it.readText() && "Group(" in it.readText() } }
    outputs.dir(generated)
    doFirst { crdDirectory.deleteRecursively(); crdDirectory.mkdirs() }
}

val manifests by tasks.registering(JavaExec::class) {
    dependsOn(crds)
    classpath = sourceSets.main.get().runtimeClasspath
    mainClass = "com.example.widget.Manifests"
    args(crdDirectory, file("deploy"), version)
}

tasks.test {
    dependsOn(manifests)
    inputs.dir("deploy")
    classpath += files(generated)
    System.getProperty("explore.minutes")?.let { systemProperty("explore.minutes", it) }
    useJUnitPlatform()
}

val libraries by tasks.registering(Sync::class) {
    from(configurations.runtimeClasspath)
    into(layout.buildDirectory.dir("libs/lib"))
}

tasks.jar {
    dependsOn(libraries, manifests)
    archiveFileName = "widget-operator.jar"
    val jars = configurations.runtimeClasspath.map { all -> all.joinToString(" ") { "lib/" + it.name } }
    manifest { attributes("Main-Class" to "com.example.widget.WidgetOperator", "Class-Path" to jars) }
}
