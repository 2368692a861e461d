<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.watchkeeper</groupId>
    <artifactId>watchkeeper-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>watchkeeper-pki</artifactId>
  <description>Makes and reads certificates and keys. Internal.</description>

  <properties>
    <module.name>dev.watchkeeper.pki</module.name>
  </properties>
</project>
