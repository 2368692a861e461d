<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.watchkeeper</groupId>
    <artifactId>watchkeeper-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>watchkeeper-memory</artifactId>
  <description>An API server in memory, for tests and for training an image. It has no API of its own.</description>

  <properties>
    <module.name>dev.watchkeeper.memory</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.watchkeeper</groupId>
      <artifactId>watchkeeper-core</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
