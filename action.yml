name: hiparch
description: Plan a GPU build matrix, lint build scripts, or verify the AMD GPU targets in binaries.

inputs:
  command:
    description: One of matrix, lint and verify.
    required: true
  names:
    description: The families, targets or products for matrix and verify.
    default: ""
  paths:
    description: The files and folders for lint and verify, one on each line.
    default: ""
  options:
    description: Further options of the command, one on each line, such as --by=target or --exact.
    default: ""
  working-directory:
    description: The folder to run in.
    default: "."

outputs:
  matrix:
    description: The jobs from the command matrix, as JSON for strategy.matrix.
    value: ${{ steps.run.outputs.matrix }}

runs:
  using: composite
  steps:
    # In the action's own folder, the caller's rust-toolchain file does not choose the compiler.
    - name: Build hiparch
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo build --release --locked --target-dir target
        echo "$GITHUB_ACTION_PATH/target/release" >> "$GITHUB_PATH"

    # Inputs reach the script through the environment, so none of them is ever read as code.
    - name: Run hiparch
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        NAMES: ${{ inputs.names }}
        PATHS: ${{ inputs.paths }}
        OPTIONS: ${{ inputs.options }}
      run: |
        words=()
        add_lines() {
          while IFS=$' \t\r' read -r line; do
            if [ -n "$line" ]; then words+=("$line"); fi
          done <<< "$1"
        }
        refuse() {
          echo "::error::$1"
          exit 2
        }
        add_lines "$OPTIONS"
        case "$COMMAND" in
          matrix)
            [ -z "$PATHS" ] || refuse "matrix takes names and no paths"
            # A space separates names, and keeps the first from being read as an option.
            matrix=$(hiparch matrix " $NAMES" --format github "${words[@]}")
            echo "matrix=$matrix" >> "$GITHUB_OUTPUT"
            ;;
          lint)
            [ -z "$NAMES" ] || refuse "lint takes paths and no names"
            words+=(--)
            add_lines "$PATHS"
            hiparch lint --format github "${words[@]}"
            ;;
          verify)
            words+=(${NAMES:+"--for=$NAMES"} --)
            add_lines "$PATHS"
            hiparch verify "${words[@]}"
            ;;
          *) refuse "the input command must be matrix, lint or verify" ;;
        esac
