usage:
  mandatory-flags:
    desc: None are needed.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
